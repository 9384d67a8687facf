#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>

#include "common/base/sizes.h"
#include "common/runtime/arena.h"

namespace pdconv {

// The least memory that an executor can work in.
inline constexpr uint64_t kMinExecutorBytes = 20 * kMiB;

// The size of most buffers that jobs ask for.
inline constexpr uint64_t kUsualBufferBytes = 4 * kMiB;

// The threads and buffers that all jobs share. Jobs use it through a TaskGroup.
class Executor {
 public:
  using Task = std::move_only_function<void()>;

  enum class Pool {
    // This has about one thread for each core. Only its tasks may call Tensor::Read().
    kCompute,
    // This has enough threads to keep the disk's queue full, and they mostly sleep.
    kDisk,
    // This is for long tasks, which in kCompute would hold up the windows of other jobs.
    kDecode,
  };

  // Uses no more than `memory`. `threads` is the most to compute with; 0 means one for each core.
  Executor(uint64_t memory, int threads);
  // Every task must have ended.
  ~Executor();

  int threads() const { return threads_; }
  Arena& arena() { return arena_; }

  // `task` must not throw.
  void Post(Pool pool, Task task);

  // A job holds this while it issues one row of tiles. Their shared blocks stay in memory until the
  // row is complete, and the budget has room for those of only one row.
  std::mutex& tile_row_mutex() { return tile_row_mutex_; }

 private:
  struct Pools;

  int threads_;
  Arena arena_;
  std::mutex tile_row_mutex_;
  std::unique_ptr<Pools> pools_;
};

}  // namespace pdconv
