// Tests fairness and limits when the daemon is busy.
#include <grpcpp/create_channel.h>
#include <sys/resource.h>

#include <atomic>
#include <format>
#include <ranges>
#include <thread>

#include "tests/server/caller.h"

namespace pdconv::testing {
namespace {

using Load = DaemonTest;
// These take too long for `make test`, so `make soak` runs them.
using Soak = DaemonTest;

constexpr size_t kManyTensors = 140'000;

void InParallel(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back([&work, i] { EXPECT_NO_THROW(work(i)); });
}

TEST_F(Load, ASmallJobPassesHugeOnesOfKnownAndUnknownSize) {
  Start({"--large-jobs", "2"});

  // An index hides the size until the job is planned.
  WriteSparseCheckpoint(root_ / "shard.safetensors", 320 * kMiB);
  root_.Write("model.safetensors.index.json",
              R"({"weight_map": {"model.layers.aaaaaa.weight": "shard.safetensors"}})");
  for (int i = 0; i < 24; ++i) {
    v1::Conversion huge = SlowAndLarge(std::format("{}.pdparams", i));
    if (i % 2 == 0) huge.set_input("model.safetensors.index.json");
    caller_->Submit(huge);
  }
  root_.Write("1mb.safetensors", Checkpoint(Payload(kMiB, 4)));
  EXPECT_THAT(caller_->Convert(Converting("1mb.safetensors", "out.pdparams")), Succeeded());
  EXPECT_TRUE(Eventually([&] { return caller_->Info().running_jobs() == 2; }));
  EXPECT_EQ(caller_->Info().queued_jobs(), 22U);
}

TEST_F(Load, TheQueueIsBoundedAndItsRecipesStayOnDisk) {
  Start({"--memory", "128MiB", "--large-jobs", "1", "--max-queue", "100"});
  const v1::Conversion plain = SlowAndLarge("out.pdparams");
  SetFault("slow", "stuck");
  const std::string running = caller_->Submit(plain);
  caller_->WaitUntilWritten(running);
  v1::Conversion heavy = plain;
  heavy.mutable_mapping()->mutable_recipe_file()->set_path("long.yaml");
  heavy.mutable_mapping()->mutable_recipe_file()->set_content("steps: []\n#" +
                                                              std::string(kMiB - 20, 'x'));
  std::atomic<int> accepted = 0;
  InParallel(64, [&](int) {
    const Caller caller(daemon_->address());
    while (true) {
      try {
        caller.Submit(heavy);
        ++accepted;
      } catch (const rpc::StatusError& error) {
        if (error.code() == grpc::RESOURCE_EXHAUSTED) return;
        ASSERT_EQ(error.code(), grpc::UNAVAILABLE) << error.what();
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
      }
    }
  });
  EXPECT_EQ(accepted, 100);
  ExpectPeakMemoryUnder(128 * kMiB);
  EXPECT_TRUE(caller_->Serving());
  EXPECT_EQ(caller_->Cancel(caller_->ListAll().front().id()).state(), v1::Job::CANCELLED);
  EXPECT_NO_THROW(caller_->Submit(plain));
}

TEST_F(Load, SeveralHugePlansTakeTurnsInTheMemory) {
  Start({"--memory", "512MiB"});
  WriteSparseCheckpoint(root_ / "many.safetensors", 4 * kManyTensors, kManyTensors);
  InParallel(5, [&](int i) {
    EXPECT_THAT(caller_->Convert(Converting("many.safetensors", std::format("{}.pdparams", i))),
                Succeeded());
  });
  ExpectPeakMemoryUnder(512 * kMiB);
}

// With few descriptors, all jobs share one list of open inputs, and its lock. A plan that waited
// for memory while it held that lock would stop the very jobs whose memory it was waiting for.
TEST_F(Soak, PlansThatAreShortOfMemoryAndDescriptorsAllFinish) {
  Start({"--memory", "72MiB", "--threads", "1"});
  const rlimit few{.rlim_cur = 256, .rlim_max = 256};
  ASSERT_EQ(prlimit(daemon_->process().pid(), RLIMIT_NOFILE, &few, nullptr), 0);
  constexpr int kFolders = 12;
  const std::string tensor = ReadFile(SourcePath("tests/data/formats/layer/fluid/bias"));
  for (int folder = 0; folder < kFolders; ++folder) {
    for (int file = 0; file < 1500; ++file) {
      // Names of different lengths make the plans run out of memory at different places.
      root_.Write(std::format("{}/{}{}", folder, std::string(1 + 7 * folder, 'w'), file), tensor);
    }
  }
  InParallel(kFolders, [&](int folder) {
    std::vector<std::string> ids(40);
    for (auto [index, id] : std::views::enumerate(ids)) {
      id = caller_->Submit(
          Converting(std::to_string(folder), std::format("out/{}-{}.pdparams", folder, index)));
    }
    for (const std::string& id : ids) EXPECT_THAT(caller_->Wait(id), Succeeded());
  });
}

TEST_F(Load, AHugeListingComesInSmallMessages) {
  Start();
  WriteSparseCheckpoint(root_ / "many.safetensors", 4 * kManyTensors, kManyTensors);
  for (const Caller::Streamed& streamed :
       {caller_->Inspect("many.safetensors"),
        caller_->DryRun(Converting("many.safetensors", "out.pdparams"))}) {
    EXPECT_TRUE(streamed.status.ok()) << streamed.status.error_message();
    size_t tensors = 0;
    for (const v1::ListingResponse& message : streamed.messages) {
      EXPECT_LT(message.ByteSizeLong(), 2 * kMiB);
      tensors += message.listing().tensors_size();
    }
    EXPECT_EQ(tensors, kManyTensors);
  }
}

TEST_F(Load, ALongErrorArrivesWholeFromAJobAndADryRun) {
  Start();
  root_.Write("matrices.safetensors", Checkpoint(std::string(80'000, '\0'), 20'000, true));
  const v1::Conversion conversion = Converting("matrices.safetensors", "out.pdparams");
  const v1::Job job = caller_->Convert(conversion);
  EXPECT_THAT(job, FailedWith(v1::Failure::INVALID, "--transpose"));
  EXPECT_GT(job.failure().message().size(), rpc::kMaxStatusBytes);
  const Caller::Streamed dry_run = caller_->DryRun(conversion);
  EXPECT_EQ(dry_run.status.error_code(), grpc::FAILED_PRECONDITION);
  EXPECT_EQ(dry_run.messages.at(0).failure().DebugString(), job.failure().DebugString());
}

TEST_F(Load, AListingThatNoOneReadsIsCutAndFreesItsMemory) {
  Start({"--stall-timeout", "1s"});
  WriteSparseCheckpoint(root_ / "many.safetensors", 4 * kManyTensors, kManyTensors);
  v1::Inspection inspection;
  inspection.set_input("many.safetensors");
  const auto context = caller_->Context();
  const Caller idle(daemon_->address());
  const auto reader = idle.stub().Inspect(context.get(), inspection);
  ASSERT_TRUE(Eventually([&] { return caller_->Info().memory_in_use_bytes() > 8 * kMiB; }));
  EXPECT_TRUE(Eventually([&] { return caller_->Info().memory_in_use_bytes() < 8 * kMiB; }));
  for (v1::ListingResponse message; reader->Read(&message);) continue;
  EXPECT_EQ(reader->Finish().error_code(), grpc::CANCELLED);
}

TEST_F(Load, WatchersThatStopReadingAreBoundedAndStillGetTheFinalState) {
  Start({"--memory", "64MiB"});
  // With long names and a small HTTP/2 window, a few updates fill all the buffers on the way.
  v1::Conversion conversion = SlowAndLarge("out.pdparams");
  conversion.set_input("." + std::string(3000, '/') + conversion.input());
  grpc::ChannelArguments small_window;
  small_window.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  small_window.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1024);
  Caller::Stub idle(grpc::CreateCustomChannel(daemon_->address(),
                                              grpc::InsecureChannelCredentials(), small_window));
  const std::string id = caller_->Submit(conversion);
  const auto keen_context = caller_->Context();
  const auto keen = caller_->stub().WatchJob(keen_context.get(), JobNamed(id));
  std::vector<std::unique_ptr<grpc::ClientContext>> contexts;
  std::vector<std::unique_ptr<grpc::ClientReader<v1::Job>>> readers;
  v1::Job job;
  ASSERT_TRUE(keen->Read(&job));
  do {
    ASSERT_LT(readers.size(), 1000U);
    readers.push_back(idle.WatchJob(contexts.emplace_back(caller_->Context()).get(), JobNamed(id)));
  } while (readers.back()->Read(&job));
  EXPECT_EQ(readers.back()->Finish().error_code(), grpc::UNAVAILABLE);
  readers.pop_back();
  EXPECT_EQ(readers.size(), 31U);

  constexpr int kUpdates = 30;
  for (int i = 0; i < kUpdates; ++i) ASSERT_TRUE(keen->Read(&job));
  SetFault("slow", "");
  ASSERT_TRUE(Eventually([&] { return caller_->Get(id).has_report(); }));
  for (const auto& reader : readers) {
    v1::Job last;
    int received = 0;
    for (; reader->Read(&job); ++received) last = job;
    EXPECT_LT(received, kUpdates / 2);
    EXPECT_THAT(last, Succeeded());
    EXPECT_TRUE(reader->Finish().ok());
  }
  ExpectPeakMemoryUnder(64 * kMiB);
}

TEST_F(Load, TheCommandLineSaysThatTheDaemonIsBusyAndWaitsForIt) {
  constexpr int kMoreStreamsThanFit = 128;
  Start({"--memory", "512MiB"});
  v1::Upload unused;
  std::vector<std::unique_ptr<grpc::ClientContext>> contexts;
  std::vector<std::unique_ptr<grpc::ClientWriter<v1::WriteUploadRequest>>> silent;
  silent.reserve(kMoreStreamsThanFit);
  for (int i = 0; i < kMoreStreamsThanFit; ++i) {
    silent.push_back(
        caller_->stub().WriteUpload(contexts.emplace_back(caller_->Context()).get(), &unused));
  }
  ASSERT_TRUE(Eventually([&] { return !caller_->Inspect("small.safetensors").status.ok(); }));

  const std::string pdconv = BuildPath("bin/pdconv");
  const std::string input = root_ / "small.safetensors";
  const std::string server = "--server=" + daemon_->address();
  const Outcome hasty = RunProgram({pdconv, server, "inspect", input, "--reconnect=0"});
  EXPECT_EQ(hasty.code, 4);
  EXPECT_THAT(hasty.err, ::testing::StartsWith("pdconv: the daemon is busy"));

  Process inspect({pdconv, server, "inspect", input});
  Process dry_run({pdconv, server, "convert", input, "-o", root_ / "a.pdparams", "--dry-run"});
  for (const Process* waiting : {&inspect, &dry_run}) {
    ASSERT_TRUE(Eventually([&] { return waiting->err().contains("is busy"); }));
  }
  for (const auto& context : contexts) context->TryCancel();
  EXPECT_EQ(inspect.Wait(), 0) << inspect.err();
  EXPECT_EQ(dry_run.Wait(), 0) << dry_run.err();
}

TEST_F(Load, AnIdleConnectionIsClosedAndItsCallerReconnects) {
  Start({"--stall-timeout", "1s"});
  const auto channel = grpc::CreateChannel(daemon_->address(), grpc::InsecureChannelCredentials());
  Caller::Stub stub(channel);
  v1::Info info;
  RequireOk(stub.GetInfo(caller_->Context().get(), {}, &info));
  EXPECT_TRUE(channel->WaitForStateChange(
      GRPC_CHANNEL_READY, std::chrono::system_clock::now() + std::chrono::minutes(1)));
  EXPECT_TRUE(stub.GetInfo(caller_->Context().get(), {}, &info).ok());
}

}  // namespace
}  // namespace pdconv::testing
