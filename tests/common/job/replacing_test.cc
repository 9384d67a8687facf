// Tests what a job may take for an earlier output, and what the new one inherits from it.
#include "tests/common/job/job_fixture.h"

namespace pdconv::testing {
namespace {

namespace fs = std::filesystem;

using Replacing = JobTest;

TEST_F(Replacing, AFolderThatOnlyHoldsOutputsIsNotOne) {
  request_.set_overwrite(true);
  for (const uint64_t inner_shard_bytes : {0 * kKiB, 20 * kKiB}) {
    Shard(inner_shard_bytes);
    request_.set_output(out_ / "model/earlier");
    Run();
    const Snapshot before = Written();
    Shard(20 * kKiB);
    EXPECT_THAT(Running(), IsRefused("did not write there"));
    EXPECT_TRUE(Written() == before);
    ClearOutput();
  }
}

TEST_F(Replacing, AFolderWithARenamedFileIsNotUpToDate) {
  Shard(0);
  request_.set_format("fluid");
  request_.set_skip_done(true);
  Run();
  EXPECT_TRUE(Run().skipped());
  fs::rename(out_ / "model/w0", out_ / "model/other");
  EXPECT_THAT(Running(), IsRefused("exists"));
}

TEST_F(Replacing, ACopyOfTheSameRecipeFilesLeavesAnOutputUpToDate) {
  request_.clear_mapping();
  request_.set_skip_done(true);
  request_.set_overwrite(true);
  const auto is_skipped_with = [&](const std::string& folder, const std::string& used) {
    in_.Write(folder + "/base.yaml", used);
    request_.mutable_mapping()->mutable_recipe_file()->set_path(
        in_.Write(folder + "/top.yaml", "steps: [{use: base.yaml}]"));
    return Run().skipped();
  };
  EXPECT_FALSE(is_skipped_with("a", "steps: [{transpose: 'w*'}]"));
  EXPECT_TRUE(is_skipped_with("b", "steps: [{transpose: 'w*'}]"));
  EXPECT_FALSE(is_skipped_with("c", "steps: [{transpose: '*'}]"));
}

TEST_F(Replacing, APrivateOutputStaysPrivate) {
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  request_.set_overwrite(true);
  Run();
  fs::permissions(request_.output(), kPrivate);
  Run();
  EXPECT_EQ(fs::status(request_.output()).permissions(), kPrivate);

  Shard(20 * kKiB);
  const std::string index = out_ / "model/model_state.pdparams.index.json";
  for (const char* resume_key : {"", "job"}) {
    Run();
    fs::permissions(request_.output(), fs::perms::owner_all);
    fs::permissions(index, kPrivate);
    Run([&](JobContext& context) { context.resume_key = resume_key; });
    EXPECT_EQ(fs::status(request_.output()).permissions(), fs::perms::owner_all);
    EXPECT_EQ(fs::status(index).permissions(), kPrivate);
  }
}

}  // namespace
}  // namespace pdconv::testing
