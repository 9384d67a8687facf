#pragma once

#include <cstdint>
#include <functional>

namespace pdconv {

// Counts what the constructing thread allocates with operator new, while it lives. That is how a
// plan is held to the budget without any help from the parsers and libraries that build it.
class AllocationMeter {
 public:
  // Asked when the count would pass the allowance, with the bytes needed. Returns a new allowance;
  // if that is too small, the allocation throws std::bad_alloc and the meter stops.
  using Grow = std::function<uint64_t(uint64_t needed)>;

  explicit AllocationMeter(Grow grow);
  AllocationMeter(const AllocationMeter&) = delete;
  AllocationMeter& operator=(const AllocationMeter&) = delete;
  ~AllocationMeter();

  bool exhausted() const { return exhausted_; }

  // For operator new and operator delete.
  static void* Allocate(size_t bytes);
  static void* AllocateRegardless(size_t bytes) noexcept;
  static void Free(void* memory) noexcept;

 private:
  void Admit(size_t bytes);

  Grow grow_;
  int64_t used_ = 0;
  uint64_t allowance_ = 0;
  bool exhausted_ = false;
};

}  // namespace pdconv
