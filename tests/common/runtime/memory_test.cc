#include <gtest/gtest.h>

#include <future>

#include "common/runtime/arena.h"
#include "common/runtime/runtime.h"
#include "tests/support/errors.h"

namespace pdconv::testing {
namespace {

// Reserves address space without touching it.
std::vector<std::string> Hoard(uint64_t mebibytes) {
  std::vector<std::string> blocks(mebibytes);
  for (std::string& block : blocks) block.reserve(kMiB);
  return blocks;
}

TEST(Runtime, RefusesAPlanThatCouldNeverFit) {
  Runtime runtime({.memory = kGiB});
  const Cancellation cancellation;
  EXPECT_THAT([&] { (void)runtime.RunMetered(cancellation, "x", [] { Hoard(1024); }); },
              IsRefused("raise --memory"));
  EXPECT_EQ(runtime.memory_in_use(), 0);
  const auto memory = runtime.RunMetered(cancellation, "x", [] {
    for (int round = 0; round < 20; ++round) Hoard(100);
  });
  EXPECT_NEAR(runtime.memory_in_use(), 100 * kMiB, 2 * kMiB);
}

TEST(Runtime, LargePlansTakeTurnsAndASmallOnePassesThem) {
  Runtime runtime({.memory = 2 * kGiB, .shared = true});
  Cancellation cancellation;
  const auto plan = [&](uint64_t mebibytes) {
    return runtime.RunMetered(cancellation, "x", [&] { Hoard(mebibytes); });
  };
  auto first = plan(800);
  std::vector<std::future<void>> waiting(4);
  for (auto& job : waiting) job = std::async(std::launch::async, [&] { (void)plan(800); });
  EXPECT_EQ(waiting.front().wait_for(std::chrono::milliseconds(100)), std::future_status::timeout);
  EXPECT_NE(plan(1), nullptr);
  first.reset();
  for (auto& job : waiting) job.get();

  first = plan(800);
  auto stopped = std::async(std::launch::async, [&] { (void)plan(800); });
  cancellation.Cancel();
  EXPECT_THROW(stopped.get(), Error);
}

TEST(Arena, LendsDisjointBuffersAndReusesThem) {
  Arena arena(8 * kMiB, 2 * kMiB);
  const auto never_waits = [] { throw std::logic_error("would wait"); };
  Arena::Lease small = arena.Borrow(1, never_waits);
  Arena::Lease low = arena.Borrow(3 * kMiB, never_waits);
  Arena::Lease high = arena.Borrow(4 * kMiB, never_waits);
  EXPECT_GE(low.get(), small.get() + 1);
  EXPECT_GE(high.get(), low.get() + 3 * kMiB);
  EXPECT_THROW(arena.Borrow(kMiB, never_waits), std::logic_error);
  small = low = high = nullptr;
  EXPECT_EQ(arena.in_use(), 0);
  EXPECT_NE(arena.Borrow(8 * kMiB, never_waits), nullptr);
}

}  // namespace
}  // namespace pdconv::testing
