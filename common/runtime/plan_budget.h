#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "common/base/cancellation.h"

namespace pdconv {

// The memory that the plans of all jobs share. A plan's size is unknown until it is built, so each
// asks for more as it goes, and plans that waited for one another could deadlock. To prevent that,
// the memory is in two pools. Every plan starts in the small pool. One that finds no room there
// moves to the large pool, where only one plan at a time may grow. That plan waits only for
// finished plans, whose jobs end without needing more. Any thread may call.
class PlanBudget {
 public:
  PlanBudget(uint64_t small_pool_bytes, uint64_t large_pool_bytes)
      : small_pool_bytes_(small_pool_bytes), large_pool_bytes_(large_pool_bytes) {}

  // One plan's memory, held until this is destroyed.
  class Grant {
   public:
    explicit Grant(PlanBudget& budget) : budget_(budget) {}
    Grant(const Grant&) = delete;
    Grant& operator=(const Grant&) = delete;
    ~Grant();

    // Both try to hold `needed` bytes, or as many as a plan may have if that is fewer, and return
    // how many are held. The first never waits. The second waits until it has them, or until the
    // job is stopped.
    uint64_t GrowNow(uint64_t needed);
    uint64_t WaitAndGrow(uint64_t needed, const Cancellation& cancellation);
    // Says that the plan is built and grows no more, and gives back what it never came to use.
    void Finish(uint64_t peak_bytes);

   private:
    // The caller of these holds the budget's mutex.
    bool TryGrowTo(uint64_t needed);
    void ShrinkTo(uint64_t bytes);

    PlanBudget& budget_;
    uint64_t bytes_ = 0;
    bool in_large_pool_ = false;
  };

  uint64_t largest_plan() const { return large_pool_bytes_; }
  uint64_t in_use() const;

 private:
  uint64_t small_pool_bytes_;
  uint64_t large_pool_bytes_;
  // Operator new takes this mutex, so nothing may allocate while holding it.
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t small_pool_used_ = 0;
  uint64_t large_pool_used_ = 0;
  // The one plan that may grow in the large pool, or move to it.
  const Grant* growing_ = nullptr;
};

}  // namespace pdconv
