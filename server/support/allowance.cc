#include "server/support/allowance.h"

#include <algorithm>
#include <chrono>

#include "common/base/sizes.h"

namespace pdconv::server {
namespace {

uint64_t Charged(uint64_t bytes, uint64_t most) {
  return bytes <= 32 * kKiB ? 0 : std::min(bytes, most);
}

}  // namespace

Allowance::Loan::Loan(Allowance& allowance, uint64_t bytes, const Cancellation& cancellation)
    : allowance_(allowance), bytes_(Charged(bytes, allowance.capacity_)) {
  if (bytes_ != 0) allowance_.Take(bytes_, cancellation);
}

void Allowance::Loan::ShrinkTo(uint64_t bytes) {
  const uint64_t returned = bytes_ - Charged(bytes, bytes_);
  if (returned == 0) return;
  bytes_ -= returned;
  const std::lock_guard lock(allowance_.mutex_);
  allowance_.free_ += returned;
  allowance_.WakeFirst();
}

void Allowance::Take(uint64_t bytes, const Cancellation& cancellation) {
  std::unique_lock lock(mutex_);
  const auto place = line_.emplace(line_.end());
  const auto served = [&] { return place == line_.begin() && bytes <= free_; };
  while (!served() && !cancellation.stopped()) {
    place->wait_for(lock, std::chrono::milliseconds(100));
  }
  line_.erase(place);
  WakeFirst();
  cancellation.Check();
  free_ -= bytes;
}

void Allowance::WakeFirst() {
  if (!line_.empty()) line_.front().notify_one();
}

}  // namespace pdconv::server
