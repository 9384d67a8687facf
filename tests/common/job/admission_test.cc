#include "tests/common/job/job_fixture.h"

namespace pdconv::testing {
namespace {

using Admission = JobTest;

TEST_F(Admission, StatesTheWholeCostOnceEvenIfTheJobWritesInBatches) {
  WriteInput(6 * 1024);
  Shard(8 * kMiB);
  std::vector<JobCost> costs;
  const v1::Report report = Run([&](JobContext& context) {
    context.resume_key = "key";
    context.admit = [&](const JobCost& cost) { costs.push_back(cost); };
  });
  ASSERT_EQ(costs.size(), 1);
  EXPECT_EQ(costs[0].moved_bytes, report.output_bytes());
  EXPECT_EQ(costs[0].scratch_bytes, 0);
}

TEST_F(Admission, CountsWhatHasToBeUnpacked) {
  request_.set_input(SourcePath("tests/data/formats/layer/deflated.pt"));
  JobCost stated;
  Run([&](JobContext& context) { context.admit = [&](const JobCost& cost) { stated = cost; }; });
  // The layer has a weight of six floats and a bias of two.
  EXPECT_EQ(stated.scratch_bytes, 8 * sizeof(float));
}

TEST_F(Admission, WritesNothingForAJobThatIsRefusedOrPutOff) {
  const auto refuse = [](JobContext& context) {
    context.admit = [](const JobCost&) { Refuse("no room"); };
  };
  EXPECT_THAT([&] { Run(refuse); }, IsRefused("no room"));
  const auto put_off = [](JobContext& context) {
    context.admit = [&](const JobCost&) { context.cancellation.Suspend(); };
    context.on_progress = [](const v1::Progress& progress) {
      EXPECT_EQ(progress.phase(), v1::Progress::PLANNING);
    };
  };
  EXPECT_THROW(Run(put_off), Error);
  EXPECT_THAT(Written(), ::testing::IsEmpty());
}

}  // namespace
}  // namespace pdconv::testing
