#pragma once

#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>

#include "common/base/cancellation.h"

namespace pdconv::server {

// A number of bytes that threads borrow, first come first served.
class Allowance {
 public:
  class Loan {
   public:
    // Waits for its turn, or until `cancellation` stops it. One too large for the allowance gets
    // all of it. A small one is free, since each thread's own share covers that.
    Loan(Allowance& allowance, uint64_t bytes, const Cancellation& cancellation);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan() { ShrinkTo(0); }

    void ShrinkTo(uint64_t bytes);

   private:
    Allowance& allowance_;
    uint64_t bytes_;
  };

  explicit Allowance(uint64_t bytes) : capacity_(bytes), free_(bytes) {}

 private:
  void Take(uint64_t bytes, const Cancellation& cancellation);
  void WakeFirst();

  const uint64_t capacity_;
  std::mutex mutex_;
  uint64_t free_;
  std::list<std::condition_variable> line_;
};

}  // namespace pdconv::server
