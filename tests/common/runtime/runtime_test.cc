#include "common/runtime/runtime.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <mutex>

#include "common/runtime/allocation_meter.h"
#include "tests/support/errors.h"
#include "tests/support/process.h"

namespace pdconv::testing {
namespace {

// Allocates address space without touching it.
void Allocate(uint64_t mebibytes) {
  std::vector<std::string> blocks(mebibytes);
  for (std::string& block : blocks) block.reserve(kMiB);
}

TEST(Runtime, RefusesAPlanThatCouldNeverFit) {
  Runtime runtime({.memory = kGiB});
  const Cancellation cancellation;
  EXPECT_THAT([&] { (void)runtime.RunMetered(cancellation, "x", [] { Allocate(1024); }); },
              IsRefused("raise --memory"));
  EXPECT_EQ(runtime.memory_in_use(), 0);
}

TEST(Runtime, ReservesThePeakOfAPlanAndNotItsSum) {
  Runtime runtime({.memory = kGiB});
  const auto memory = runtime.RunMetered(Cancellation(), "x", [] {
    for (int round = 0; round < 20; ++round) Allocate(100);
  });
  EXPECT_NEAR(runtime.memory_in_use(), 100 * kMiB, 2 * kMiB);
}

// A finished plan holds so much of the memory that a second large one does not fit beside it.
class BusyRuntime : public ::testing::Test {
 protected:
  static constexpr uint64_t kLargePlan = 800;

  // Starts a plan on a thread of its own, and returns once it has run out of room.
  std::future<Runtime::PlanMemory> StartBlockedPlan(const std::function<void()>& work) {
    const uint64_t before = runtime_.memory_in_use();
    auto plan = std::async(std::launch::async,
                           [this, work] { return runtime_.RunMetered(cancellation_, "x", work); });
    EXPECT_TRUE(Eventually([&] { return runtime_.memory_in_use() > before + 100 * kMiB; }));
    EXPECT_EQ(plan.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
    return plan;
  }

  Runtime runtime_{{.memory = 2 * kGiB, .shared = true}};
  Cancellation cancellation_;
  Runtime::PlanMemory first_ =
      runtime_.RunMetered(cancellation_, "x", [] { Allocate(kLargePlan); });
};

TEST_F(BusyRuntime, LetsASmallPlanPassALargeOneThatWaits) {
  auto large = StartBlockedPlan([] { Allocate(kLargePlan); });
  EXPECT_NE(runtime_.RunMetered(cancellation_, "x", [] { Allocate(1); }), nullptr);
  first_.reset();
  EXPECT_NE(large.get(), nullptr);
}

TEST_F(BusyRuntime, LetsLargePlansTakeTurns) {
  std::vector<std::future<void>> plans(4);
  for (auto& plan : plans) {
    plan = std::async(std::launch::async, [&] {
      const auto memory = runtime_.RunMetered(cancellation_, "x", [] { Allocate(kLargePlan); });
      EXPECT_LT(runtime_.memory_in_use(), 2 * kLargePlan * kMiB);
    });
  }
  first_.reset();
  for (auto& plan : plans) plan.get();
  EXPECT_EQ(runtime_.memory_in_use(), 0);
}

TEST_F(BusyRuntime, CancelsAPlanThatIsWaiting) {
  auto plan = StartBlockedPlan([] { Allocate(kLargePlan); });
  cancellation_.Cancel();
  EXPECT_THAT([&] { plan.get(); },
              ::testing::Throws<Error>(::testing::Property(&Error::kind, ErrorKind::kCancelled)));
}

// If an allocation waited, the lock would stay held, and the first job could never end.
TEST_F(BusyRuntime, NeverWaitsWithALockThatAnotherJobNeedsToEnd) {
  std::mutex shared;
  auto plan = StartBlockedPlan([&] {
    const std::lock_guard lock(shared);
    Allocate(kLargePlan);
  });
  {
    const std::lock_guard lock(shared);
    first_.reset();
  }
  const Runtime::PlanMemory memory = plan.get();
  EXPECT_NEAR(runtime_.memory_in_use(), kLargePlan * kMiB, 8 * kMiB);
}

TEST_F(BusyRuntime, RunsAPlanOnlyOnceIfItWaitsForHeadroom) {
  std::atomic<int> runs = 0;
  auto plan = StartBlockedPlan([&] {
    ++runs;
    std::vector<std::string> blocks(kLargePlan * 16);
    for (std::string& block : blocks) {
      AllocationMeter::WaitForHeadroom();
      block.reserve(64 * kKiB);
    }
  });
  first_.reset();
  plan.get();
  EXPECT_EQ(runs, 1);
}

TEST_F(BusyRuntime, RunsAPlanAgainThatSwallowedARefusal) {
  bool complete = false;
  auto plan = StartBlockedPlan([&] {
    try {
      Allocate(kLargePlan);
      complete = true;
    } catch (const std::bad_alloc&) {
      return;
    }
  });
  first_.reset();
  plan.get();
  EXPECT_TRUE(complete);
}

}  // namespace
}  // namespace pdconv::testing
