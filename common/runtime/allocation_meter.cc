#include "common/runtime/allocation_meter.h"

#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <new>

namespace pdconv {
namespace {

constinit thread_local AllocationMeter* active_meter = nullptr;

int64_t HeapBytes(void* memory) {
  return static_cast<int64_t>(malloc_usable_size(memory) + sizeof(size_t));
}

}  // namespace

AllocationMeter::AllocationMeter(Grow grow) : grow_(std::move(grow)) { active_meter = this; }

AllocationMeter::~AllocationMeter() { active_meter = nullptr; }

void* AllocationMeter::Allocate(size_t bytes) {
  if (active_meter != nullptr) active_meter->Admit(bytes);
  void* memory = AllocateRegardless(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void* AllocationMeter::AllocateRegardless(size_t bytes) noexcept {
  void* memory = std::malloc(std::max<size_t>(bytes, 1));
  if (active_meter != nullptr && memory != nullptr) active_meter->used_ += HeapBytes(memory);
  return memory;
}

void AllocationMeter::Free(void* memory) noexcept {
  AllocationMeter* meter = active_meter;
  if (meter != nullptr && memory != nullptr) meter->used_ -= HeapBytes(memory);
  std::free(memory);
}

void AllocationMeter::Admit(size_t bytes) {
  const uint64_t needed = std::max<int64_t>(used_, 0) + std::min<uint64_t>(bytes, INT64_MAX);
  if (needed <= allowance_) return;
  active_meter = nullptr;
  allowance_ = grow_(needed);
  exhausted_ = needed > allowance_;
  if (exhausted_) throw std::bad_alloc();
  active_meter = this;
}

}  // namespace pdconv

void* operator new(size_t bytes) { return pdconv::AllocationMeter::Allocate(bytes); }
void* operator new[](size_t bytes) { return operator new(bytes); }
// A caller that copes with null would carry on past a refusal, with the meter stopped.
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
