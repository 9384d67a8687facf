#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>

#include "common/base/cancellation.h"

namespace pdconv::server {

// A number of bytes that threads borrow, first come first served.
class MemoryQuota {
 public:
  class Reservation {
   public:
    // Waits for its turn, or until `cancellation` stops it. One too large for the quota gets
    // all of it. A small one is free, since each thread's own share covers that.
    Reservation(MemoryQuota& quota, uint64_t bytes, const Cancellation& cancellation);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() { ShrinkTo(0); }

    void ShrinkTo(uint64_t bytes);

   private:
    MemoryQuota& quota_;
    uint64_t bytes_;
  };

  explicit MemoryQuota(uint64_t bytes) : capacity_(bytes), free_(bytes) {}

 private:
  void Take(uint64_t bytes, const Cancellation& cancellation);
  void WakeFirst();

  const uint64_t capacity_;
  std::mutex mutex_;
  uint64_t free_;
  std::list<std::condition_variable> line_;
};

}  // namespace pdconv::server
