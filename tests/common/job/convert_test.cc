#include <zlib.h>

#include <thread>

#include "tests/common/job/job_fixture.h"
#include "tests/support/faulty_os.h"

namespace pdconv::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::IsEmpty;

using Converting = JobTest;

TEST_F(Converting, ReplacesAnOutputOnlyWhenAskedAndNeverAnInput) {
  out_.Write("model.pdparams", "precious");
  EXPECT_THAT(Running(), IsRefused("--overwrite"));
  EXPECT_EQ(Written(), (Snapshot{{"model.pdparams", "precious"}}));
  request_.set_overwrite(true);
  EXPECT_EQ(Run().transposed_count(), 8);
  EXPECT_EQ(Written().size(), 1);

  fs::create_hard_link(request_.input(), out_ / "twin.safetensors");
  request_.set_output(out_ / "twin.safetensors");
  EXPECT_THAT(Running(), IsRefused("is the input"));
}

TEST_F(Converting, InflatesAGzippedTarOnceIfThereIsAFolderToKeepItIn) {
  Table table = {Layout::kPaddle, {{"w", Counting({600})}}};
  Inputs none;
  const std::string tar = BytesOf(LayOut(table, {"v2-tar"}, none).files.front());
  gzFile zipped = gzopen(request_.input().c_str(), "wb");
  gzwrite(zipped, tar.data(), tar.size());
  ASSERT_EQ(gzclose(zipped), Z_OK);
  request_.clear_mapping();

  bool inflated_again = false;
  const Adjust watch = At(v1::Progress::DECODING, [&](JobContext&) { inflated_again = true; });
  Run(watch);
  EXPECT_FALSE(inflated_again);
  request_.set_output(out_ / "new/model.pdparams");
  Run(watch);
  EXPECT_TRUE(inflated_again);
  Snapshot written = Written();
  EXPECT_EQ(written.size(), 3);
  EXPECT_THAT(written["model.pdparams"], ::testing::HasSubstr(BytesOf(Counting({600}))));
  EXPECT_EQ(written["model.pdparams"], written["new/model.pdparams"]);
}

TEST_F(Converting, MakesMissingFoldersAndFillsAnEmptyOne) {
  request_.set_output(out_ / "a/b/model.pdparams");
  Run();
  Shard(20 * kKiB);
  fs::create_directory(out_ / "model");
  EXPECT_EQ(Run().file_count(), 5);
  EXPECT_EQ(Written().size(), 3 + 6);
}

TEST_F(Converting, OverwritesOnlyAnEarlierOutputsFiles) {
  for (const bool plain_volume : {false, true}) {
    const FaultyOs os([&](const auto& call) { return plain_volume ? LikeNetworkVolume(call) : 0; });
    request_.set_overwrite(true);
    Shard(20 * kKiB);
    const Snapshot four_shards = CleanResult();
    Shard(10 * kKiB);
    Run();
    out_.Write("model/notes.txt", "mine");
    const Snapshot before = Written();
    Shard(20 * kKiB);
    EXPECT_THAT(Running(), IsRefused("'notes.txt'"));
    EXPECT_TRUE(Written() == before);

    fs::remove(out_ / "model/notes.txt");
    EXPECT_THAT(Running(At(v1::Progress::PUBLISHING, [&](auto&) { out_.Write("model/late", ""); })),
                IsRefused("'late'"));
    fs::remove(out_ / "model/late");
    Run();
    EXPECT_TRUE(Visible() == four_shards);

    const v1::Conversion saved = request_;
    request_.set_input(request_.output());
    request_.clear_mapping();
    EXPECT_THAT(Running(), IsRefused("holds the input"));
    request_ = saved;
  }
}

TEST_F(Converting, AnInputThatChangesFailsOnlyThatJob) {
  const auto changed = FailsWith(ErrorKind::kRetry, "changed");
  WriteInput(1024);
  EXPECT_THAT(
      Running(At(v1::Progress::WRITING, [&](auto&) { fs::resize_file(request_.input(), 9999); })),
      changed);
  WriteInput(10);
  EXPECT_THAT(Running(At(v1::Progress::PUBLISHING, [&](auto&) { WriteInput(10, 1); })), changed);
  EXPECT_THAT(Written(), IsEmpty());

  const Snapshot expected = CleanResult();
  Run(At(v1::Progress::WRITING,
         [&](auto&) { fs::rename(in_.Write("next", "junk"), request_.input()); }));
  EXPECT_TRUE(Written() == expected);
}

TEST_F(Converting, CatchesAFlippedBitInAZipEntry) {
  std::string zip = ReadFile(SourcePath("tests/data/torch/tiny.pt"));
  zip[RoundUp(zip.find("/data/0") + 7 + 4, 64) + 5] ^= 1;
  request_.set_input(in_.Write("flipped.pt", zip));
  EXPECT_THAT(Running(), IsRefused("CRC"));
  EXPECT_THAT(Written(), IsEmpty());
}

TEST_F(Converting, RefusesATinyFileThatExpandsToTerabytesInADryRunToo) {
  request_.set_input(SourcePath("tests/data/torch/expanded.pt"));
  request_.clear_mapping();
  request_.mutable_mapping()->set_recipe("identity");
  Cancellation cancellation;
  const JobContext context{runtime_, {}, cancellation};
  EXPECT_THAT([&] { DryRun(request_, context, [](const auto&) {}); }, IsRefused("16 GiB"));
}

TEST_F(Converting, CancelledMeansUntouched) {
  out_.Write("model.pdparams", "old");
  request_.set_overwrite(true);
  const auto cancel = [](JobContext& context) { context.cancellation.Cancel(); };
  for (const auto phase :
       {v1::Progress::PLANNING, v1::Progress::WRITING, v1::Progress::PUBLISHING}) {
    EXPECT_THAT(Running(At(phase, cancel)), FailsWith(ErrorKind::kCancelled, "cancelled"));
    EXPECT_EQ(Written(), (Snapshot{{"model.pdparams", "old"}}));
  }
  Cancellation late;
  int too_late = 0;
  const FaultyOs os([&](const FaultyOs::Call& call) {
    if (call.name == "rename" && !late.Cancel()) ++too_late;
    return 0;
  });
  const v1::Report report = Convert(request_, {runtime_, {}, late});
  EXPECT_EQ(too_late, 1);
  EXPECT_TRUE(WasPublished(request_, report, {}));
  Run();
  EXPECT_FALSE(WasPublished(request_, report, {}));
}

TEST_F(Converting, OfTwoJobsOnOneOutputOneWinsAndTheOtherIsTold) {
  for (const bool overwrite : {false, true}) {
    request_.set_overwrite(overwrite);
    Snapshot winner;
    const auto rival = [&](auto&) {
      request_.set_dtype("float64");
      Run();
      request_.clear_dtype();
      winner = Visible();
    };
    EXPECT_THAT(Running(At(v1::Progress::PUBLISHING, rival)), IsRefused("another job"));
    EXPECT_TRUE(Written() == winner);
  }
}

TEST_F(Converting, SkipsOnlyWorkThatIsReallyDone) {
  for (const bool plain_volume : {false, true}) {
    const FaultyOs os([&](const auto& call) { return plain_volume ? LikeNetworkVolume(call) : 0; });
    ClearOutput();
    request_.set_skip_done(true);
    request_.set_overwrite(true);
    EXPECT_FALSE(Run().skipped());
    EXPECT_TRUE(Run().skipped());
    request_.mutable_mapping()->add_keep(plain_volume ? "w1" : "w2");
    EXPECT_FALSE(Run().skipped());

    const auto time = fs::last_write_time(request_.input());
    WriteInput(10, plain_volume ? 1 : 2);
    fs::last_write_time(request_.input(), time);
    EXPECT_FALSE(Run().skipped());
    out_.Write("model.pdparams", "edited");
    EXPECT_FALSE(Run().skipped());
    EXPECT_TRUE(Run().skipped());
  }
}

TEST_F(Converting, ASuspendedJobKeepsItsFinishedShards) {
  WriteInput(4096);
  Shard(8 * kMiB);
  const Snapshot expected = CleanResult();
  const auto stop_halfway = [&](JobContext& context) {
    context.resume_key = "job-1";
    At(
        v1::Progress::WRITING, [](JobContext& job) { job.cancellation.Suspend(); },
        16 * kMiB)(context);
  };
  EXPECT_THAT(Running(stop_halfway), FailsWith(ErrorKind::kCancelled, "cancelled"));
  EXPECT_THAT(Visible(), IsEmpty());

  uint64_t least_done = UINT64_MAX;
  Run([&](JobContext& context) {
    context.resume_key = "job-1";
    context.on_progress = [&](const v1::Progress& progress) {
      if (progress.total_bytes() > 0) least_done = std::min(least_done, progress.done_bytes());
    };
  });
  EXPECT_GE(least_done, 16 * kMiB);
  EXPECT_TRUE(Written() == expected);
}

class Parts : public JobTest {
 protected:
  Parts() {
    Shard(10 * kKiB);
    expected_ = CleanResult();
  }

  v1::Report RunPart(uint32_t index, uint32_t count) {
    v1::Conversion request = request_;
    request.mutable_part()->set_index(index);
    request.mutable_part()->set_count(count);
    Cancellation cancellation;
    return Convert(request, {runtime_, {}, cancellation});
  }

  Snapshot expected_;
};

TEST_F(Parts, RunInAnyOrderOrTwiceAndTheLastPublishes) {
  for (const uint32_t index : {2, 0, 0, 3}) {
    EXPECT_NEAR(RunPart(index, 4).output_bytes(), 20 * kKiB, 2 * kKiB);
    EXPECT_THAT(Visible(), IsEmpty());
  }
  RunPart(1, 4);
  EXPECT_TRUE(Written() == expected_);
  EXPECT_TRUE(RunPart(3, 4).skipped());
  EXPECT_TRUE(Written() == expected_);
}

TEST_F(Parts, RunAtOnceWithTwinsAndSpareParts) {
  for (int round = 0; round < 10; ++round) {
    const FaultyOs os(
        [&](const auto& call) { return round % 2 == 1 ? LikeNetworkVolume(call) : 0; });
    request_.set_overwrite(round % 4 > 1);
    ClearOutput();
    std::vector<std::jthread> pods(20);
    for (uint32_t pod = 0; pod < 20; ++pod) {
      pods[pod] = std::jthread([&, pod] { EXPECT_NO_THROW(RunPart(pod / 2, 10)); });
    }
    pods.clear();
    fs::remove(out_ / ".model.pdconv");
    ASSERT_TRUE(Written() == expected_) << ::testing::PrintToString(out_.Contents());
  }
}

TEST_F(Parts, OfDifferentInputsNeverMix) {
  RunPart(0, 2);
  WriteInput(10, 5);
  EXPECT_THAT([&] { RunPart(1, 2); }, IsRefused("another input"));
  request_.set_overwrite(true);
  RunPart(1, 2);
  EXPECT_THAT(Visible(), IsEmpty());
  RunPart(0, 2);
  const Snapshot joined = Written();
  EXPECT_TRUE(joined == CleanResult());
}

}  // namespace
}  // namespace pdconv::testing
