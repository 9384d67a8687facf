// What an earlier release stored opens whole. tests/data/released/make_archive.sh says what that
// is.
#include <filesystem>
#include <map>

#include "tests/server/caller.h"

namespace pdconv::testing {
namespace {

using ::testing::ElementsAre;

class Upgrade : public DaemonTest {
 protected:
  static void Extract(const std::string& member, const std::string& folder) {
    const Outcome tar = RunProgram({"tar", "--extract", "--xattrs", "--no-same-owner",
                                    "--strip-components=1", "--directory", folder, "--file",
                                    SourcePath("tests/data/released/0.1.0.tar.gz"), member});
    ASSERT_EQ(tar.code, 0) << tar.err;
  }

  void SetUp() override { Extract("root", root_.path()); }

  static v1::Conversion Sharding() {
    v1::Conversion conversion = Converting("model", "shards");
    conversion.mutable_mapping()->add_transpose("*");
    conversion.set_format("pdparams");
    conversion.set_max_shard_size(16);
    return conversion;
  }
};

TEST_F(Upgrade, RunsTheQueuedJobsOfAnEarlierStore) {
  Start();
  daemon_->Stop();
  std::filesystem::remove_all(daemon_->state());
  std::filesystem::create_directory(daemon_->state());
  Extract("state", daemon_->state());
  Restart();

  std::map<std::string, v1::Job> jobs;
  for (const v1::Job& job : caller_->ListAll()) jobs[job.request_id()] = caller_->Wait(job.id());
  ASSERT_EQ(jobs.size(), 3);
  for (const auto& [name, job] : jobs) EXPECT_THAT(job, Succeeded()) << name;
  const std::string expected = ReadFile(root_ / "single.pdparams");
  EXPECT_TRUE(ReadFile(root_ / "queued.pdparams") == expected);

  v1::DownloadRequest request;
  request.set_job_id(jobs["transfers"].id());
  const auto context = caller_->Context();
  v1::DownloadResponse download;
  ASSERT_TRUE(caller_->stub().Download(context.get(), request)->Read(&download));
  EXPECT_TRUE(download.chunk().data() == expected);

  // The request's stored digest still matches, so a caller that repeats it gets the same job.
  v1::Conversion repeat = Converting("long.safetensors", "interrupted.pdparams");
  repeat.mutable_mapping()->set_recipe("identity");
  EXPECT_EQ(caller_->Submit(repeat, "interrupted"), jobs["interrupted"].id());
}

TEST_F(Upgrade, ReadsAnEarlierFolderOutputAndFindsItUpToDate) {
  Start();
  v1::SubmitJobRequest verification;
  *verification.mutable_verify() = Sharding();
  const v1::Job verified =
      caller_->Wait(caller_->Call(&Caller::Stub::SubmitJob, verification).id());
  ASSERT_THAT(verified, Succeeded());
  EXPECT_EQ(verified.report().tensor_count(), 2);
  EXPECT_EQ(verified.report().difference_count(), 0);

  v1::Conversion again = Sharding();
  again.set_skip_done(true);
  const v1::Job job = caller_->Convert(again);
  ASSERT_THAT(job, Succeeded());
  EXPECT_TRUE(job.report().skipped());
}

TEST_F(Upgrade, ReplacesAnEarlierFolderOutputAsItsOwn) {
  Start();
  v1::Conversion halved = Sharding();
  halved.set_dtype("float16");
  halved.set_overwrite(true);
  EXPECT_THAT(caller_->Convert(halved), Succeeded());
  // The halved tensors fit in one shard, and neither of the old ones is left.
  EXPECT_THAT(NamesIn("shards"), ElementsAre("model_state.pdparams"));
}

}  // namespace
}  // namespace pdconv::testing
