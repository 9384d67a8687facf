#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "common/base/cancellation.h"
#include "common/base/sizes.h"

namespace pdconv {

class Executor;

inline constexpr uint64_t kMinMemory = 64 * kMiB;

struct RuntimeOptions {
  // Bounds the peak resident memory of the whole process. Below kMinMemory fails with kUsage.
  uint64_t memory = 256 * kMiB;
  // Threads that move data. 0 means one for each core. Fewer run if memory is short.
  int threads = 0;
  // False: one job at a time, whose buffers get all that its plan leaves.
  // True: any number at once. Buffers get a fixed share, and plans wait for the rest.
  bool shared = false;
  // What the host program may come to hold beyond what it holds now, such as RPC buffers.
  uint64_t host_reserve = 0;
};

// A process's memory budget and thread pools. Make one, before any job. Any thread may call.
class Runtime {
 public:
  explicit Runtime(const RuntimeOptions& options);
  ~Runtime();

  // Runs `work` on this thread, counting all that it allocates against the budget. An allocation
  // waits while other jobs hold the memory, and fails with kInvalid if it could never fit. The
  // memory stays reserved while the result lives, so that must outlive what `work` built. `input`
  // is for the error.
  using PlanMemory = std::shared_ptr<const void>;
  [[nodiscard]] PlanMemory RunMetered(const Cancellation& cancellation, std::string_view input,
                                      const std::function<void()>& work);

  // The executor, for a job whose plan is complete.
  std::shared_ptr<Executor> AcquireExecutor();

  // Bytes that plans and buffers hold now.
  uint64_t memory_in_use() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pdconv
