#include "common/runtime/plan_budget.h"

#include <malloc.h>

#include <algorithm>
#include <chrono>

#include "common/base/sizes.h"

namespace pdconv {
namespace {

constexpr uint64_t kGrantStep = 256 * kKiB;
constexpr uint64_t kMinTrimmedBytes = 2 * kMiB;

// The allocator keeps freed memory resident until asked.
void ReleaseFreedMemory(uint64_t plan_bytes) {
  if (plan_bytes >= kMinTrimmedBytes) malloc_trim(0);
}

}  // namespace

PlanBudget::Grant::~Grant() {
  ReleaseFreedMemory(bytes_);
  const std::lock_guard lock(budget_.mutex_);
  (in_main_ ? budget_.main_used_ : budget_.commons_used_) -= bytes_;
  if (budget_.growing_ == this) budget_.growing_ = nullptr;
  budget_.changed_.notify_all();
}

uint64_t PlanBudget::Grant::GrowTo(uint64_t needed, const Cancellation& cancellation) {
  if (needed > budget_.main_bytes_) return bytes_;
  const uint64_t wanted = std::min(RoundUp(needed, kGrantStep), budget_.main_bytes_);
  std::unique_lock lock(budget_.mutex_);
  while (wanted > bytes_ && !cancellation.stopped() && !TryGrowTo(wanted)) {
    budget_.changed_.wait_for(lock, std::chrono::milliseconds(100));
  }
  return bytes_;
}

bool PlanBudget::Grant::TryGrowTo(uint64_t wanted) {
  // No plan takes more than a quarter of the commons, which stays open to small jobs.
  if (!in_main_ && wanted <= budget_.commons_bytes_ / 4 &&
      budget_.commons_used_ - bytes_ + wanted <= budget_.commons_bytes_) {
    budget_.commons_used_ += wanted - bytes_;
    bytes_ = wanted;
    if (budget_.growing_ == this) budget_.growing_ = nullptr;
    return true;
  }
  if (budget_.growing_ == nullptr) budget_.growing_ = this;
  const uint64_t others = budget_.main_used_ - (in_main_ ? bytes_ : 0);
  if (budget_.growing_ != this || others + wanted > budget_.main_bytes_) return false;
  if (!in_main_) budget_.commons_used_ -= bytes_;
  budget_.main_used_ = others + wanted;
  bytes_ = wanted;
  in_main_ = true;
  return true;
}

void PlanBudget::Grant::Finish() {
  ReleaseFreedMemory(bytes_);
  const std::lock_guard lock(budget_.mutex_);
  if (budget_.growing_ == this) budget_.growing_ = nullptr;
  budget_.changed_.notify_all();
}

uint64_t PlanBudget::in_use() const {
  const std::lock_guard lock(mutex_);
  return commons_used_ + main_used_;
}

}  // namespace pdconv
