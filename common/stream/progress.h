#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "pdconv/v1/conversion.pb.h"

namespace pdconv {

// A job's progress: tasks count bytes, and the job's thread reports them.
class ProgressCounter {
 public:
  // `listener` may be empty.
  explicit ProgressCounter(std::function<void(const v1::Progress&)> listener)
      : listener_(std::move(listener)) {}

  void Begin(v1::Progress::Phase phase, uint64_t done_bytes = 0, uint64_t total_bytes = 0) {
    progress_.set_phase(phase);
    progress_.set_total_bytes(total_bytes);
    done_ = done_bytes;
    Report();
  }

  // Any thread may add to it.
  std::atomic<uint64_t>& done() { return done_; }

  void Report() {
    progress_.set_done_bytes(done_);
    if (listener_) listener_(progress_);
  }

 private:
  std::function<void(const v1::Progress&)> listener_;
  v1::Progress progress_;
  std::atomic<uint64_t> done_ = 0;
};

}  // namespace pdconv
