#include "common/runtime/plan_budget.h"

#include <malloc.h>

#include <algorithm>
#include <chrono>

#include "common/base/sizes.h"

namespace pdconv {
namespace {

constexpr uint64_t kGrantStep = 256 * kKiB;
constexpr uint64_t kMinTrimmedBytes = 2 * kMiB;

// The allocator leaves freed memory resident unless it is asked to return it to the system.
void ReleaseFreedMemory(uint64_t plan_bytes) {
  if (plan_bytes >= kMinTrimmedBytes) malloc_trim(0);
}

}  // namespace

PlanBudget::Grant::~Grant() { Finish(0); }

uint64_t PlanBudget::Grant::GrowNow(uint64_t needed) {
  const std::lock_guard lock(budget_.mutex_);
  // A plan that can never fit must not take its turn in the large pool from one that can.
  if (needed <= budget_.large_pool_bytes_) TryGrowTo(needed);
  return bytes_;
}

uint64_t PlanBudget::Grant::WaitAndGrow(uint64_t needed, const Cancellation& cancellation) {
  std::unique_lock lock(budget_.mutex_);
  while (!cancellation.stopped() && !TryGrowTo(needed)) {
    budget_.changed_.wait_for(lock, std::chrono::milliseconds(100));
  }
  return bytes_;
}

void PlanBudget::Grant::Finish(uint64_t peak_bytes) {
  ReleaseFreedMemory(bytes_);
  const std::lock_guard lock(budget_.mutex_);
  ShrinkTo(std::min(bytes_, RoundUp(peak_bytes, kGrantStep)));
  if (budget_.growing_ == this) budget_.growing_ = nullptr;
  budget_.changed_.notify_all();
}

bool PlanBudget::Grant::TryGrowTo(uint64_t needed) {
  const uint64_t wanted = std::min(RoundUp(needed, kGrantStep), budget_.large_pool_bytes_);
  if (wanted <= bytes_) return true;
  // No plan takes more than a quarter of the small pool, so that it stays open to small jobs.
  if (!in_large_pool_ && wanted <= budget_.small_pool_bytes_ / 4 &&
      budget_.small_pool_used_ - bytes_ + wanted <= budget_.small_pool_bytes_) {
    budget_.small_pool_used_ += wanted - bytes_;
    bytes_ = wanted;
    if (budget_.growing_ == this) budget_.growing_ = nullptr;
    return true;
  }
  if (budget_.growing_ == nullptr) budget_.growing_ = this;
  const uint64_t others = budget_.large_pool_used_ - (in_large_pool_ ? bytes_ : 0);
  if (budget_.growing_ != this || others + wanted > budget_.large_pool_bytes_) return false;
  ShrinkTo(0);
  budget_.large_pool_used_ += wanted;
  bytes_ = wanted;
  in_large_pool_ = true;
  return true;
}

void PlanBudget::Grant::ShrinkTo(uint64_t bytes) {
  (in_large_pool_ ? budget_.large_pool_used_ : budget_.small_pool_used_) -= bytes_ - bytes;
  bytes_ = bytes;
}

uint64_t PlanBudget::in_use() const {
  const std::lock_guard lock(mutex_);
  return small_pool_used_ + large_pool_used_;
}

}  // namespace pdconv
