// Tests jobs, listings and settings, through the API.
#include <arpa/inet.h>
#include <sys/socket.h>

#include <boost/json/parse.hpp>
#include <filesystem>
#include <format>
#include <sstream>
#include <thread>

#include "common/base/version.h"
#include "common/storage/posix/os.h"
#include "tests/server/caller.h"

namespace pdconv::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using Jobs = DaemonTest;

TEST_F(Jobs, ConvertsAndReports) {
  Start();
  const v1::Job job = caller_->Convert(Converting("small.safetensors", "out.pdparams"));
  ASSERT_THAT(job, Succeeded());
  EXPECT_EQ(job.output(), "out.pdparams");
  EXPECT_EQ(job.report().output_bytes(), std::filesystem::file_size(root_ / "out.pdparams"));
  EXPECT_THAT(ReadFile(root_ / "out.pdparams"), HasSubstr(payload_));
  EXPECT_EQ(caller_->Get(job.id()).DebugString(), job.DebugString());
  EXPECT_EQ(caller_->Cancel(job.id()).DebugString(), job.DebugString());
}

TEST_F(Jobs, VerifyingFindsAFlippedBitEvenInAReadOnlyRoot) {
  root_.Write("kept/note", "");
  Start({"--read-only-root", root_ / "kept"});
  caller_->Convert(Converting("small.safetensors", "out.pdparams"));
  std::string bytes = ReadFile(root_ / "out.pdparams");
  const auto verify = [&] {
    v1::SubmitJobRequest request;
    *request.mutable_verify() = Converting("small.safetensors", root_.Write("kept/out", bytes));
    const v1::Job job = caller_->Wait(caller_->Call(&Caller::Stub::SubmitJob, request).id());
    EXPECT_THAT(job, Succeeded());
    return job.report().difference_count();
  };
  EXPECT_EQ(verify(), 0U);
  bytes.at(bytes.find(payload_) + 100) ^= 1;
  EXPECT_EQ(verify(), 1U);
}

TEST_F(Jobs, RefusesBadRequests) {
  Start();
  EXPECT_THAT([&] { caller_->Call(&Caller::Stub::SubmitJob); }, IsStatus(grpc::INVALID_ARGUMENT));
  EXPECT_THAT([&] { caller_->Submit(Converting("small.safetensors", "out.what")); },
              IsStatus(grpc::INVALID_ARGUMENT, "--format"));
  EXPECT_THAT([&] { caller_->Get("nothing"); }, IsStatus(grpc::NOT_FOUND, "'nothing'"));
  EXPECT_THAT([&] { caller_->Wait("nothing"); }, IsStatus(grpc::NOT_FOUND));
  EXPECT_THAT([&] { caller_->Cancel(std::string(100'000, 'x')); }, IsStatus(grpc::NOT_FOUND));
  EXPECT_THAT(caller_->ListAll(), IsEmpty());
}

TEST_F(Jobs, ARefusalTooLongForAStatusArrivesWholeInTheJob) {
  Start();
  std::string path;
  while (path.size() < 3000) path += "/elsewhere";
  EXPECT_THAT(caller_->Convert(Converting(path, "out.pdparams")),
              FailedWith(v1::Failure::DENIED, path + "' leads outside"));
}

TEST_F(Jobs, ARepeatedRequestIdGivesTheFirstJob) {
  Start();
  const v1::Conversion conversion = Converting("small.safetensors", "out.pdparams");
  std::vector<std::string> ids(16);
  {
    std::vector<std::jthread> callers;
    callers.reserve(ids.size());
    for (std::string& id : ids)
      callers.emplace_back([&] { id = caller_->Submit(conversion, "r"); });
  }
  EXPECT_THAT(ids, ::testing::Each(ids.front()));
  EXPECT_THAT(caller_->Wait(ids.front()), Succeeded());
  EXPECT_EQ(caller_->ListAll().size(), 1U);
  EXPECT_THAT([&] { caller_->Submit(Converting("small.safetensors", "other.pdparams"), "r"); },
              IsStatus(grpc::INVALID_ARGUMENT, ids.front()));
}

TEST_F(Jobs, ARecipeTravelsWithItsRequest) {
  Start();
  v1::Conversion conversion = Converting("small.safetensors", "out.pdparams");
  v1::TextFile& recipe = *conversion.mutable_mapping()->mutable_recipe_file();
  recipe.set_path("/home/someone/mine.yaml");
  recipe.set_content("steps: [{match: '*', to: renamed}]");
  EXPECT_EQ(caller_->DryRun(conversion).messages.at(0).listing().tensors(0).name(), "renamed");
  ASSERT_THAT(caller_->Convert(conversion), Succeeded());
  EXPECT_EQ(caller_->Inspect("out.pdparams").messages.at(0).listing().tensors(0).name(), "renamed");
}

TEST_F(Jobs, CancelsQueuedAndRunningJobs) {
  Start({"--large-jobs", "1"});
  const std::string running = caller_->Submit(SlowAndLarge("a.pdparams"));
  const std::string queued = caller_->Submit(SlowAndLarge("b.pdparams"));
  caller_->WaitUntilWritten(running);
  EXPECT_EQ(caller_->Cancel(queued).state(), v1::Job::CANCELLED);
  caller_->Cancel(running);
  EXPECT_EQ(caller_->Wait(running).failure().kind(), v1::Failure::CANCELLED);
  EXPECT_EQ(caller_->Get(running).state(), v1::Job::CANCELLED);
  EXPECT_THAT(NamesIn("slow"), IsEmpty());
}

TEST_F(Jobs, AnExceptionInAPoolTaskFailsOnlyItsJob) {
  Start();
  WriteSparseCheckpoint(root_ / "medium.safetensors", 16 * kMiB);
  SetFault("out", "throw");
  EXPECT_THAT(caller_->Convert(Converting("medium.safetensors", "out/a.pdparams")),
              FailedWith(v1::Failure::INTERNAL, "an injected fault"));
  EXPECT_THAT(NamesIn("out"), IsEmpty());
  EXPECT_THAT(caller_->Convert(Converting("medium.safetensors", "b.pdparams")), Succeeded());
}

TEST_F(Jobs, AreListedInPagesNewestFirst) {
  Start();
  std::vector<std::string> ids;
  for (const char* input : {"small", "absent", "small", "absent", "small"}) {
    const std::string output = std::format("{}.pdparams", ids.size());
    ids.push_back(caller_->Convert(Converting(std::string(input) + ".safetensors", output)).id());
  }
  const auto list = [&](const v1::ListJobsRequest& request) {
    std::vector<std::string> found;
    for (const v1::Job& job : caller_->ListAll(request)) found.push_back(job.id());
    return found;
  };
  v1::ListJobsRequest request;
  request.set_page_size(2);
  EXPECT_EQ(caller_->Call(&Caller::Stub::ListJobs, request).jobs_size(), 2);
  EXPECT_THAT(list(request), ElementsAre(ids[4], ids[3], ids[2], ids[1], ids[0]));
  request.add_states(v1::Job::FAILED);
  EXPECT_THAT(list(request), ElementsAre(ids[3], ids[1]));
  request.set_page_token("2x");
  EXPECT_THAT([&] { list(request); }, IsStatus(grpc::INVALID_ARGUMENT, "token"));
  request.set_page_size(-1);
  EXPECT_THAT([&] { list(request); }, IsStatus(grpc::INVALID_ARGUMENT, "negative"));
}

TEST_F(Jobs, ExpireOnlyOnceFinished) {
  Start({"--keep-jobs", "1s"});
  SetFault("out", "stuck");
  const std::string running = caller_->Submit(Converting("small.safetensors", "out/a.pdparams"));
  caller_->Convert(Converting("small.safetensors", "b.pdparams"));
  ASSERT_TRUE(Eventually([&] { return caller_->ListAll().size() == 1; }));
  EXPECT_EQ(caller_->Get(running).state(), v1::Job::RUNNING);
}

TEST_F(Jobs, RecipesAreListedAndShown) {
  Start();
  const auto recipes = caller_->Call(&Caller::Stub::ListRecipes).recipes();
  EXPECT_THAT(recipes, ::testing::Contains(::testing::Property(&v1::Recipe::name, "paddle-names")));
  v1::GetRecipeRequest request;
  request.set_name("paddle-names");
  EXPECT_THAT(caller_->Call(&Caller::Stub::GetRecipe, request).text(), HasSubstr("steps:"));
  request.set_name("none");
  EXPECT_THAT([&] { caller_->Call(&Caller::Stub::GetRecipe, request); },
              IsStatus(grpc::INVALID_ARGUMENT, "'none'"));
}

using Operations = DaemonTest;

std::string Scrape(const std::string& port) {
  const Descriptor connection(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address{AF_INET, htons(std::stoi(port)), {htonl(INADDR_LOOPBACK)}};
  EXPECT_EQ(connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            0);
  const std::string_view request = "GET /metrics HTTP/1.0\r\n\r\n";
  send(connection.get(), request.data(), request.size(), 0);
  std::string page(kMiB, '\0');
  page.resize(recv(connection.get(), page.data(), page.size(), MSG_WAITALL));
  return page;
}

TEST_F(Operations, MetricsCountJobsAndBytes) {
  Start({"--metrics", "127.0.0.1:0", "--large-jobs", "1"});
  const v1::Job done = caller_->Convert(Converting("small.safetensors", "out.pdparams"));
  caller_->WaitUntilWritten(caller_->Submit(SlowAndLarge("a.pdparams")));
  caller_->Submit(SlowAndLarge("b.pdparams"));
  const std::string page = Scrape(LoggedValue(daemon_->process().err(), "metrics", "port"));
  for (const std::string& line : std::vector<std::string>{
           R"(pdconv_jobs{state="queued"} 1)", R"(pdconv_jobs{state="running"} 1)",
           R"(pdconv_jobs_finished_total{state="succeeded"} 1)", "pdconv_job_run_seconds_count 1",
           "pdconv_memory_limit_bytes 1073741824",
           std::format("pdconv_output_bytes_total {}", done.report().output_bytes())}) {
    EXPECT_THAT(page, HasSubstr(line + "\n"));
  }
}

TEST_F(Operations, TheLogIsJsonWithJobIdsAndNoControlBytes) {
  Start();
  const std::string id = caller_->Convert(Converting("a\n\"\x1b[2J.pt", "out.pdparams")).id();
  daemon_->Stop();
  std::vector<std::string> events;
  std::istringstream log(daemon_->process().err());
  for (std::string line; std::getline(log, line);) {
    EXPECT_EQ(line.find('\x1b'), std::string::npos);
    const boost::json::object entry = boost::json::parse(line).as_object();
    if (entry.contains("job") && entry.at("job").as_string() == id) {
      events.emplace_back(entry.at("event").as_string());
    }
  }
  EXPECT_THAT(events, ElementsAre("job accepted", "job started", "job failed"));
}

TEST_F(Operations, FlagsWinOverTheEnvironment) {
  const TempFolder other;
  other.Write("a,b/small.safetensors", Checkpoint(payload_));
  other.Write("c/small.safetensors", Checkpoint(payload_));
  const TestDaemon daemon(
      other / "a,b", {"--memory", "0.5GiB"},
      {.environment = {"PDCONVD_MEMORY=2GiB", "PDCONVD_TRANSFER_QUOTA=3MiB",
                       "PDCONVD_READ_ONLY_ROOT=" + root_.path() + "," + other / "c"}});
  const Caller caller(daemon.address());
  EXPECT_EQ(caller.Info().memory_bytes(), 512 * kMiB);
  EXPECT_EQ(caller.Info().transfer_quota_bytes(), 3 * kMiB);
  EXPECT_THAT(caller.Convert(Converting(other / "c/small.safetensors", "out.pdparams")),
              Succeeded());
}

TEST_F(Operations, BadSettingsAreUsageErrors) {
  const std::string program = BuildPath("bin/pdconvd");
  EXPECT_THAT(RunProgram({program, "--version"}).out, HasSubstr(VersionAndCommit()));
  EXPECT_THAT(RunProgram({program, "--help"}).out, HasSubstr("Examples:"));
  EXPECT_THAT(RunProgram({program}).err, HasSubstr("--root"));
  for (const std::string flag : {"--memory=lots", "--memory=1MiB", "--keep-jobs=0", "--listen=7443",
                                 "--large-jobs=0", "--tls-key=key", "--nonsense"}) {
    const Outcome outcome = RunProgram({program, "--root", root_.path(), flag});
    EXPECT_EQ(outcome.code, 2) << flag;
    EXPECT_THAT(outcome.err, HasSubstr(flag.substr(0, flag.find('='))));
  }
}

}  // namespace
}  // namespace pdconv::testing
