#include "common/runtime/allocation_meter.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "common/base/sizes.h"

namespace pdconv {
namespace {

constexpr uint64_t kHeadroomBytes = 128 * kKiB;

constinit thread_local AllocationMeter* active_meter = nullptr;

int64_t HeapBytes(void* memory) {
  return static_cast<int64_t>(malloc_usable_size(memory) + sizeof(size_t));
}

}  // namespace

AllocationMeter::AllocationMeter(Budget budget) : budget_(std::move(budget)) {
  active_meter = this;
}

AllocationMeter::~AllocationMeter() { active_meter = nullptr; }

void AllocationMeter::WaitForHeadroom() {
  AllocationMeter* meter = active_meter;
  if (meter == nullptr) return;
  if (meter->refused_bytes_ != 0) throw std::bad_alloc();
  const uint64_t wanted = meter->UsedBytes() + kHeadroomBytes;
  if (wanted > meter->granted_bytes_) meter->granted_bytes_ = meter->budget_.wait_and_grow(wanted);
}

void AllocationMeter::Restart(uint64_t bytes) {
  granted_bytes_ = budget_.wait_and_grow(bytes);
  refused_bytes_ = 0;
}

void* AllocationMeter::Allocate(size_t bytes) {
  if (active_meter != nullptr) active_meter->MakeRoomFor(bytes);
  void* memory = AllocateRegardless(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void* AllocationMeter::AllocateRegardless(size_t bytes) noexcept {
  void* memory = std::malloc(std::max<size_t>(bytes, 1));
  if (active_meter != nullptr && memory != nullptr) active_meter->balance_ += HeapBytes(memory);
  return memory;
}

void AllocationMeter::Free(void* memory) noexcept {
  AllocationMeter* meter = active_meter;
  if (meter != nullptr && memory != nullptr) meter->balance_ -= HeapBytes(memory);
  std::free(memory);
}

uint64_t AllocationMeter::UsedBytes() const { return std::max<int64_t>(balance_, 0); }

void AllocationMeter::MakeRoomFor(size_t bytes) {
  const uint64_t needed = UsedBytes() + std::min<uint64_t>(bytes, INT64_MAX);
  peak_bytes_ = std::max(peak_bytes_, needed);
  if (needed <= granted_bytes_ || refused_bytes_ != 0) return;
  granted_bytes_ = budget_.grow_now(needed);
  if (needed <= granted_bytes_) return;
  refused_bytes_ = needed;
  throw std::bad_alloc();
}

}  // namespace pdconv

void* operator new(size_t bytes) { return pdconv::AllocationMeter::Allocate(bytes); }
void* operator new[](size_t bytes) { return operator new(bytes); }
// These forms are counted but never refused. Their callers would carry on after a null, and so
// build a plan that is then thrown away.
void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  return pdconv::AllocationMeter::AllocateRegardless(bytes);
}
void* operator new[](size_t bytes, const std::nothrow_t& tag) noexcept {
  return operator new(bytes, tag);
}
void operator delete(void* memory) noexcept { pdconv::AllocationMeter::Free(memory); }
void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete(void* memory, size_t) noexcept { operator delete(memory); }
void operator delete[](void* memory, size_t) noexcept { operator delete(memory); }
