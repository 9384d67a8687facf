#include "server/support/memory_quota.h"

#include <algorithm>
#include <chrono>

#include "common/base/sizes.h"

namespace pdconv::server {
namespace {

uint64_t Charged(uint64_t bytes, uint64_t most) {
  return bytes <= 32 * kKiB ? 0 : std::min(bytes, most);
}

}  // namespace

MemoryQuota::Reservation::Reservation(MemoryQuota& quota, uint64_t bytes,
                                      const Cancellation& cancellation)
    : quota_(quota), bytes_(Charged(bytes, quota.capacity_)) {
  if (bytes_ != 0) quota_.Take(bytes_, cancellation);
}

void MemoryQuota::Reservation::ShrinkTo(uint64_t bytes) {
  const uint64_t returned = bytes_ - Charged(bytes, bytes_);
  if (returned == 0) return;
  bytes_ -= returned;
  const std::lock_guard lock(quota_.mutex_);
  quota_.free_ += returned;
  quota_.WakeFirst();
}

void MemoryQuota::Take(uint64_t bytes, const Cancellation& cancellation) {
  std::unique_lock lock(mutex_);
  const auto place = waiting_.emplace(waiting_.end());
  const auto served = [&] { return place == waiting_.begin() && bytes <= free_; };
  while (!served() && !cancellation.stopped()) {
    place->wait_for(lock, std::chrono::milliseconds(100));
  }
  waiting_.erase(place);
  WakeFirst();
  cancellation.Check();
  free_ -= bytes;
}

void MemoryQuota::WakeFirst() {
  if (!waiting_.empty()) waiting_.front().notify_one();
}

}  // namespace pdconv::server
