#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "common/base/sizes.h"
#include "common/pipeline/arena.h"
#include "common/pipeline/windows.h"

namespace pdconv {

// The least that an engine can work in.
inline constexpr uint64_t kMinEngineBytes = 20 * kMiB;

// The threads and buffers that all jobs share. Jobs use it through a TaskGroup.
class Engine {
 public:
  enum class Pool {
    kCompute,  // About one thread a core. Its tasks may call Tensor::Read().
    kDisk,     // Enough threads to keep the disk's queue full; they mostly sleep.
    kDecode,   // For long tasks, which would hold up other jobs' windows in kCompute.
  };

  // Keeps within `memory`. `threads` is the most to compute with; 0 means one for each core.
  Engine(uint64_t memory, int threads);
  // Every task must have ended.
  ~Engine();

  int threads() const { return threads_; }
  Arena& arena() { return arena_; }
  WindowLimits window_limits() const;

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
