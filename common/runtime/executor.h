#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "common/base/sizes.h"
#include "common/runtime/arena.h"

namespace pdconv {

// The least that an executor can work in.
inline constexpr uint64_t kMinExecutorBytes = 20 * kMiB;

// The size of most buffers that jobs ask for.
inline constexpr uint64_t kUsualBufferBytes = 4 * kMiB;

// The threads and buffers that all jobs share. Jobs use it through a TaskGroup.
class Executor {
 public:
  enum class Pool {
    kCompute,  // About one thread a core. Its tasks may call Tensor::Read().
    kDisk,     // Enough threads to keep the disk's queue full; they mostly sleep.
    kDecode,   // For long tasks, which would hold up other jobs' windows in kCompute.
  };

  // Keeps within `memory`. `threads` is the most to compute with; 0 means one for each core.
  Executor(uint64_t memory, int threads);
  // Every task must have ended.
  ~Executor();

  int threads() const { return threads_; }
  Arena& arena() { return arena_; }

  // `task` must not throw.
  void Post(Pool pool, std::function<void()> task);

  // Held while a job issues a band of tiles, since the budget has room for one band's seams.
  std::mutex& band_mutex() { return band_mutex_; }

 private:
  struct Pools;

  int threads_;
  Arena arena_;
  std::mutex band_mutex_;
  std::unique_ptr<Pools> pools_;
};

}  // namespace pdconv
