#include "common/runtime/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <new>

#include "common/base/sizes.h"

namespace pdconv {

Arena::Arena(uint64_t size, uint64_t first_active_bytes) : size_(RoundDown(size, kHugePageBytes)) {
  void* mapping = mmap(nullptr, size_ + kHugePageBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  mapping_ = static_cast<std::byte*>(mapping);
  start_ = mapping_ + -reinterpret_cast<uintptr_t>(mapping) % kHugePageBytes;
  // Huge pages spare a transpose its TLB misses, and let the disk take long requests.
  madvise(start_, size_, MADV_HUGEPAGE);
  Activate(first_active_bytes);
}

Arena::~Arena() { munmap(mapping_, size_ + kHugePageBytes); }

uint64_t Arena::in_use() const {
  const std::lock_guard lock(mutex_);
  return in_use_;
}

void Arena::Expect(uint64_t bytes, uint64_t count) {
  const std::lock_guard lock(mutex_);
  Activate(count * bytes);
}

Arena::Buffer Arena::Borrow(uint64_t bytes, const std::function<void()>& while_waiting) {
  bytes = RoundUp(std::max<uint64_t>(bytes, 1), kBlockBytes);
  std::unique_lock lock(mutex_);
  Activate(kBuffersInFlight * bytes);
  const auto place = waiting_.insert(waiting_.end(), bytes);
  const auto leave_queue = [&] {
    waiting_.erase(place);
    changed_.notify_all();
  };
  std::byte* start = nullptr;
  const auto served = [&] {
    if (place == waiting_.begin()) start = TryTake(bytes);
    return start != nullptr;
  };
  while (!changed_.wait_for(lock, std::chrono::milliseconds(50), served)) {
    lock.unlock();
    try {
      while_waiting();
    } catch (...) {
      lock.lock();
      leave_queue();
      throw;
    }
    lock.lock();
  }
  leave_queue();
  lock.unlock();
  return {start, [this, bytes](std::byte* lent) { Return(lent, bytes); }};
}

std::byte* Arena::TryTake(uint64_t bytes) {
  // Large buffers come from alternate ends, so that one can be filled while another is written.
  const bool large = bytes > active_bytes_ / 8;
  const bool from_top = large && next_large_from_top_;
  auto gap = free_.end();
  for (auto next = free_.begin(); next != free_.end(); ++next) {
    if (next->second >= bytes && (from_top || gap == free_.end())) gap = next;
  }
  if (gap == free_.end()) return nullptr;

  const auto [start, length] = *gap;
  free_.erase(gap);
  if (length > bytes) free_.emplace(from_top ? start : start + bytes, length - bytes);
  if (large) next_large_from_top_ = !from_top;
  in_use_ += bytes;
  return from_top ? start + length - bytes : start;
}

void Arena::Return(std::byte* start, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  in_use_ -= bytes;
  AddFree(start, bytes);
}

void Arena::Activate(uint64_t bytes) {
  bytes = std::min(RoundUp(bytes, kHugePageBytes), size_);
  if (bytes <= active_bytes_) return;
  AddFree(start_ + active_bytes_, bytes - active_bytes_);
  active_bytes_ = bytes;
}

void Arena::AddFree(std::byte* start, uint64_t bytes) {
  if (const auto after = free_.extract(start + bytes)) bytes += after.mapped();
  const auto gap = free_.emplace(start, bytes).first;
  if (gap != free_.begin()) {
    auto& [before, length] = *std::prev(gap);
    if (before + length == start) {
      length += bytes;
      free_.erase(gap);
    }
  }
  changed_.notify_all();
}

}  // namespace pdconv
