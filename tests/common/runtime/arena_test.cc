#include "common/runtime/arena.h"

#include <gtest/gtest.h>

#include <stdexcept>

#include "common/base/sizes.h"

namespace pdconv::testing {
namespace {

TEST(Arena, LendsDisjointBuffersAndReusesThem) {
  Arena arena(8 * kMiB, 2 * kMiB);
  const auto never_waits = [] { throw std::logic_error("would wait"); };
  Arena::Buffer small = arena.Borrow(1, never_waits);
  Arena::Buffer low = arena.Borrow(3 * kMiB, never_waits);
  Arena::Buffer high = arena.Borrow(4 * kMiB, never_waits);
  EXPECT_GE(low.get(), small.get() + 1);
  EXPECT_GE(high.get(), low.get() + 3 * kMiB);
  EXPECT_THROW(arena.Borrow(kMiB, never_waits), std::logic_error);
  small = low = high = nullptr;
  EXPECT_EQ(arena.in_use(), 0);
  EXPECT_NE(arena.Borrow(8 * kMiB, never_waits), nullptr);
}

}  // namespace
}  // namespace pdconv::testing
