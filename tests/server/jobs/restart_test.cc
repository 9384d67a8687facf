// Tests what survives a kill, a stop and a failing disk.
#include <sqlite3.h>

#include <filesystem>
#include <format>
#include <random>
#include <thread>

#include "tests/server/caller.h"

namespace pdconv::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Restarts : public DaemonTest {
 protected:
  uint64_t BytesWritten() {
    const std::string io = ReadFile(std::format("/proc/{}/io", daemon_->process().pid()));
    return std::stoull(io.substr(io.find("wchar:") + 6));
  }

  // The answer may be lost with the daemon, so the id is asked for again after a restart.
  void SubmitToADyingDaemon(const v1::Conversion& conversion, const std::string& request_id) {
    try {
      caller_->Submit(conversion, request_id);
    } catch (const rpc::StatusError& error) {
      EXPECT_EQ(error.code(), grpc::UNAVAILABLE) << error.what();
    }
  }
};

TEST_F(Restarts, AKilledJobKeepsItsFinishedShards) {
  Start();
  v1::Conversion conversion = SlowAndLarge("out");
  conversion.set_format("safetensors");
  conversion.set_max_shard_size(16 * kMiB);
  const std::string id = caller_->Submit(conversion);
  caller_->WaitUntilWritten(id, 100 * kMiB);
  daemon_->Stop(SIGKILL);
  SetFault("slow", "");
  Restart();
  const v1::Job job = caller_->Wait(id);
  ASSERT_THAT(job, Succeeded());
  EXPECT_EQ(job.attempts(), 2U);
  EXPECT_LT(BytesWritten(), job.report().output_bytes() - 32 * kMiB);
  EXPECT_THAT(NamesIn("slow"), ElementsAre("out"));
  EXPECT_EQ(NamesIn("slow/out").size(), job.report().file_count());
}

TEST_F(Restarts, AJobStuckInTheKernelDoesNotHoldUpAStop) {
  Start();
  SetFault("out", "hang");
  const std::string id = caller_->Submit(Converting("small.safetensors", "out/a.pdparams"));
  ASSERT_TRUE(Eventually([&] { return std::filesystem::remove(root_ / "out/fired"); }));
  EXPECT_EQ(daemon_->Stop(), 0);
  EXPECT_THAT(daemon_->process().err(), HasSubstr("stopped without waiting for a stuck job"));
  SetFault("out", "");
  Restart();
  EXPECT_THAT(caller_->Wait(id), Succeeded());
  EXPECT_THAT(NamesIn("out"), ElementsAre("a.pdparams"));
}

TEST_F(Restarts, AJobKilledJustAfterItsRenameIsNotRunAgain) {
  Start();
  SetFault("out", "die-after-rename");
  const v1::Conversion conversion = Converting("small.safetensors", "out/a.pdparams");
  SubmitToADyingDaemon(conversion, "once");
  ASSERT_EQ(daemon_->process().Wait(), 128 + SIGKILL);
  ASSERT_THAT(ReadFile(root_ / "out/a.pdparams"), HasSubstr(payload_));
  Restart();
  const v1::Job job = caller_->Wait(caller_->Submit(conversion, "once"));
  EXPECT_THAT(job, Succeeded());
  EXPECT_EQ(job.attempts(), 1U);
  EXPECT_THAT(NamesIn("out"), ElementsAre("a.pdparams"));
}

TEST_F(Restarts, AJobThatCrashesTheDaemonFailsAfterThreeAttemptsAndSparesOthers) {
  Start();
  const std::string bystander = caller_->Submit(SlowAndLarge("out.pdparams"));
  caller_->WaitUntilWritten(bystander);
  SetFault("out", "crash");
  const v1::Conversion poison = Converting("small.safetensors", "out/a.pdparams");
  SubmitToADyingDaemon(poison, "poison");
  for (int crash = 1; crash <= 3; ++crash) {
    ASSERT_EQ(daemon_->process().Wait(), 128 + SIGKILL);
    if (crash == 2) SetFault("slow", "");
    Restart();
  }
  EXPECT_THAT(caller_->Wait(caller_->Submit(poison, "poison")),
              FailedWith(v1::Failure::INTERNAL, "3 attempts"));
  EXPECT_THAT(NamesIn("out"), IsEmpty());
  EXPECT_THAT(caller_->Wait(bystander), Succeeded());
}

TEST_F(Restarts, SigtermRequeuesJobsWithoutCountingTheAttempt) {
  Start({"--large-jobs", "1"});
  const std::string running = caller_->Submit(SlowAndLarge("a.pdparams"));
  const std::string queued = caller_->Submit(SlowAndLarge("b.pdparams"));
  caller_->WaitUntilWritten(running);
  // A job past its commit point keeps the daemon draining.
  SetFault("out", "stuck");
  const std::string publishing = caller_->Submit(Converting("small.safetensors", "out/c.pdparams"));
  ASSERT_TRUE(Eventually(
      [&] { return caller_->Get(publishing).progress().phase() == v1::Progress::PUBLISHING; }));
  const std::jthread watcher([&, watching = Caller(daemon_->address())] {
    EXPECT_THAT([&] { watching.Wait(queued); }, IsStatus(grpc::UNAVAILABLE));
  });
  std::this_thread::sleep_for(std::chrono::milliseconds(200));

  daemon_->process().Signal(SIGTERM);
  EXPECT_TRUE(Eventually([&] { return !caller_->Serving(); }));
  EXPECT_THAT([&] { caller_->Submit(SlowAndLarge("d.pdparams")); }, IsStatus(grpc::UNAVAILABLE));
  SetFault("out", "");
  EXPECT_EQ(daemon_->process().Wait(), 0);
  EXPECT_THAT(daemon_->process().err(), HasSubstr(R"("event":"stopped")"));

  SetFault("slow", "");
  Restart();
  for (const std::string& id : {running, queued, publishing}) {
    EXPECT_THAT(caller_->Wait(id), Succeeded());
    EXPECT_EQ(caller_->Get(id).attempts(), 1U);
  }
  EXPECT_THAT(NamesIn("slow"), ElementsAre("a.pdparams", "b.pdparams"));
}

TEST_F(Restarts, SigtermStopsItAsPid1) {
  std::vector<std::string> command = {"unshare", "--map-root-user", "--pid", "--kill-child",
                                      "true"};
  if (RunProgram(command).code != 0) GTEST_SKIP() << "PID namespaces are not allowed here";
  command.back() = BuildPath("bin/pdconvd");
  command.insert(command.end(), {"--root", root_.path()});
  Process parent(command);
  ASSERT_TRUE(Eventually([&] { return !LoggedValue(parent.err(), "serving", "state").empty(); }));
  const int daemon = std::stoi(ReadFile(std::format("/proc/{0}/task/{0}/children", parent.pid())));
  EXPECT_THAT(ReadFile(std::format("/proc/{}/status", daemon)),
              ::testing::ContainsRegex("NSpid:[^\n]*\t1\n"));
  kill(daemon, SIGTERM);
  EXPECT_EQ(parent.Wait(), 0);
}

TEST_F(Restarts, ACancelSurvivesAKill) {
  Start();
  const std::string id = caller_->Submit(SlowAndLarge("out.pdparams"));
  caller_->WaitUntilWritten(id);
  caller_->Cancel(id);
  daemon_->Stop(SIGKILL);
  Restart();
  EXPECT_EQ(caller_->Wait(id).state(), v1::Job::CANCELLED);
  EXPECT_THAT(NamesIn("slow"), IsEmpty());
}

TEST_F(Restarts, AResumedJobThatFailsLeavesNoStaging) {
  Start();
  const std::string id = caller_->Submit(SlowAndLarge("out.pdparams"));
  caller_->WaitUntilWritten(id);
  daemon_->Stop(SIGKILL);
  ASSERT_EQ(NamesIn("slow").size(), 1U);
  std::filesystem::remove(root_ / "large.safetensors");
  Restart();
  EXPECT_THAT(caller_->Wait(id), FailedWith(v1::Failure::INVALID, "large.safetensors"));
  EXPECT_THAT(NamesIn("slow"), IsEmpty());
}

TEST_F(Restarts, AFullStateDiskRefusesNewJobsAndLosesNone) {
  Start();
  SetFault("out", "stuck");
  const std::string id = caller_->Submit(Converting("small.safetensors", "out/a.pdparams"));
  ASSERT_TRUE(Eventually([&] { return !NamesIn("out").empty(); }));
  const std::string fault = daemon_->state() + "/fault";
  std::filesystem::copy(root_.Write("full", "full"), fault);
  EXPECT_THAT([&] { caller_->Submit(Converting("small.safetensors", "b.pdparams")); },
              IsStatus(grpc::ABORTED, "full"));
  SetFault("out", "");
  ASSERT_TRUE(Eventually([&] { return daemon_->process().err().contains("not recorded"); }));
  std::filesystem::remove(fault);
  EXPECT_THAT(caller_->Wait(id), Succeeded());
  EXPECT_EQ(caller_->ListAll().size(), 1U);
}

TEST_F(Restarts, ANewerSchemaIsRefusedUntouched) {
  Start();
  daemon_->Stop();
  const std::string path = daemon_->state() + "/state.db";
  sqlite3* database = nullptr;
  sqlite3_open(path.c_str(), &database);
  ASSERT_EQ(sqlite3_exec(database, "PRAGMA user_version = 99", nullptr, nullptr, nullptr), 0);
  sqlite3_close(database);
  const std::string before = ReadFile(path);
  EXPECT_THROW(daemon_->Start(), std::runtime_error);
  EXPECT_EQ(daemon_->process().Wait(), 3);
  EXPECT_THAT(daemon_->process().err(), HasSubstr("schema 99"));
  EXPECT_TRUE(ReadFile(path) == before);
}

// Kills the daemon at seeded random moments, while a caller keeps it busy with single files and
// shards.
class Kills : public DaemonTest {
 protected:
  static v1::Conversion Numbered(size_t number) {
    const bool sharded = number % 2 == 1;
    v1::Conversion conversion = Converting("model.safetensors", std::format("out/{}", number));
    conversion.set_format(sharded ? "safetensors" : "pdparams");
    conversion.set_max_shard_size(sharded ? 64 * kKiB : 0);
    return conversion;
  }

  std::string OutputBytes(size_t number) const {
    const std::string output = Numbered(number).output();
    if (!std::filesystem::is_directory(root_ / output)) return ReadFile(root_ / output);
    std::string bytes;
    for (const std::string& name : NamesIn(output)) {
      bytes += name;
      bytes += ReadFile(root_ / std::format("{}/{}", output, name));
    }
    return bytes;
  }

  void SubmitNext() {
    ids_.push_back(caller_->Submit(Numbered(ids_.size()), std::to_string(ids_.size())));
  }

  std::vector<std::string> ids_;
};

TEST_F(Kills, AHundredLoseNoJobAndLeaveNoPartialOutputOrStaging) {
  root_.Write("model.safetensors", Checkpoint(Payload(256 * kKiB, 3), 4));
  std::filesystem::create_directory(root_ / "out");
  Start();
  std::vector<std::string> expected;
  double seconds = 0;
  for (size_t number : {0, 1}) {
    SubmitNext();
    const v1::Job job = caller_->Wait(ids_.back());
    ASSERT_THAT(job, Succeeded());
    seconds += job.report().seconds();
    expected.push_back(OutputBytes(number));
  }

  std::mt19937 random(20270102);
  std::set<std::string> checked;
  for (int round = 0; round < 100; ++round) {
    // The delay is scaled to the time that a job takes here, so that kills land in every step of a
    // job.
    const std::chrono::duration<double> delay(
        std::uniform_real_distribution(0.0, std::min(3 * seconds, 0.15))(random));
    std::jthread killer([&, pid = daemon_->process().pid()] {
      std::this_thread::sleep_for(delay);
      kill(pid, SIGKILL);
    });
    try {
      while (true) {
        SubmitNext();
        caller_->Wait(ids_[ids_.size() - 3]);
      }
    } catch (const rpc::StatusError& error) {
      ASSERT_EQ(error.code(), grpc::UNAVAILABLE) << error.what();
    }
    killer.join();
    daemon_->process().Wait();
    for (const std::string& name : NamesIn("out")) {
      if (std::isdigit(name.front()) == 0 || !checked.insert(name).second) continue;
      ASSERT_TRUE(OutputBytes(std::stoul(name)) == expected[std::stoul(name) % 2]) << name;
    }
    Restart();
  }

  SubmitNext();  // the last round may have left it accepted but unanswered
  size_t succeeded = 0;
  size_t interrupted = 0;
  for (size_t number = 0; number < ids_.size(); ++number) {
    const v1::Job job = caller_->Wait(ids_[number]);
    interrupted += job.attempts() > 1 ? 1 : 0;
    if (job.has_report()) {
      ++succeeded;
      EXPECT_TRUE(OutputBytes(number) == expected[number % 2]) << number;
    } else {
      EXPECT_THAT(job, FailedWith(v1::Failure::INTERNAL, "3 attempts"));
    }
  }
  EXPECT_EQ(caller_->ListAll().size(), ids_.size());
  EXPECT_EQ(NamesIn("out").size(), succeeded);
  EXPECT_GT(interrupted, 0U);
  EXPECT_GT(succeeded, 2U);
  std::cout << ids_.size() << " jobs, " << interrupted << " run again, " << ids_.size() - succeeded
            << " killed three times\n";
}

}  // namespace
}  // namespace pdconv::testing
