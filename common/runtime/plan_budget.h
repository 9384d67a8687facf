#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "common/base/cancellation.h"

namespace pdconv {

// The memory that plans share. A plan's size is unknown until it is built, so each grows as it
// goes, and waiting for one another could deadlock. To prevent that, plans start in a small
// commons; one that finds no room there moves to the main share, where only one at a time may
// grow. That one waits only for finished plans, whose jobs end. Any thread may call.
class PlanBudget {
 public:
  PlanBudget(uint64_t commons_bytes, uint64_t main_bytes)
      : commons_bytes_(commons_bytes), main_bytes_(main_bytes) {}

  // One plan's memory, held until this is destroyed.
  class Grant {
   public:
    explicit Grant(PlanBudget& budget) : budget_(budget) {}
    Grant(const Grant&) = delete;
    Grant& operator=(const Grant&) = delete;
    ~Grant();

    // Waits to hold at least `needed`. Returns what it holds, which is less if that could never
    // fit or the job was stopped.
    uint64_t GrowTo(uint64_t needed, const Cancellation& cancellation);
    // The plan is built, and grows no more.
    void Finish();

   private:
    bool TryGrowTo(uint64_t wanted);

    PlanBudget& budget_;
    uint64_t bytes_ = 0;
    bool in_main_ = false;
  };

  uint64_t largest_plan() const { return main_bytes_; }
  uint64_t in_use() const;

 private:
  uint64_t commons_bytes_;
  uint64_t main_bytes_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t commons_used_ = 0;
  uint64_t main_used_ = 0;
  const Grant* growing_ = nullptr;
};

}  // namespace pdconv
