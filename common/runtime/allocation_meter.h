#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace pdconv {

// Counts what the constructing thread allocates with operator new, for as long as the meter lives.
// That holds a plan to the memory budget with no help from the parsers and libraries that build it.
//
// An allocation never waits, because its caller may hold a lock that other jobs need before they
// can end and free their memory. If the budget has no room at that moment, it throws
// std::bad_alloc. That is rare, since the thread waits for room ahead of need in WaitForHeadroom().
class AllocationMeter {
 public:
  // Each of these is given the bytes that are needed in all, and returns the bytes that are
  // granted, which may be fewer. Neither may allocate.
  struct Budget {
    std::function<uint64_t(uint64_t)> grow_now;
    std::function<uint64_t(uint64_t)> wait_and_grow;
  };

  explicit AllocationMeter(Budget budget);
  AllocationMeter(const AllocationMeter&) = delete;
  AllocationMeter& operator=(const AllocationMeter&) = delete;
  ~AllocationMeter();

  // Waits until this thread's meter, if it has one, has room for some more allocations. Call it
  // only where no lock is held. It throws std::bad_alloc if an earlier allocation was refused, in
  // case a library has swallowed that refusal.
  static void WaitForHeadroom();

  // The bytes that were needed in all when an allocation was refused, or 0 if none was. After a
  // refusal the meter only counts, so that the stack can unwind.
  uint64_t refused_bytes() const { return refused_bytes_; }
  // Waits to be granted `bytes`, and forgets the refusal.
  void Restart(uint64_t bytes);
  uint64_t peak_bytes() const { return peak_bytes_; }

  // These implement operator new and operator delete.
  static void* Allocate(size_t bytes);
  static void* AllocateRegardless(size_t bytes) noexcept;
  static void Free(void* memory) noexcept;

 private:
  uint64_t UsedBytes() const;
  void MakeRoomFor(size_t bytes);

  Budget budget_;
  // This is negative if the thread has freed more than it has allocated since the meter began.
  int64_t balance_ = 0;
  uint64_t granted_bytes_ = 0;
  uint64_t peak_bytes_ = 0;
  uint64_t refused_bytes_ = 0;
};

}  // namespace pdconv
