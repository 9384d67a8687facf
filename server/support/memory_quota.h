#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>

#include "common/base/cancellation.h"

namespace pdconv::server {

// A share of the daemon's memory, from which threads reserve what they are about to use. They are
// served in the order in which they ask. Any thread may call.
class MemoryQuota {
 public:
  class Reservation {
   public:
    // Waits until `bytes` are free, and fails if `cancellation` stops it first. A request for more
    // than the whole quota gets the whole quota. A small request is not counted, since the memory
    // that is set aside for each call covers it.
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
  std::list<std::condition_variable> waiting_;
};

}  // namespace pdconv::server
