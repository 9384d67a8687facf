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
  // The most resident memory that the whole process may have. Less than kMinMemory fails with
  // kUsage.
  uint64_t memory = 256 * kMiB;
  // The threads that move data. 0 means one for each core. Fewer run if memory is short.
  int threads = 0;
  // If false, one job runs at a time, and its buffers get all the memory that its plan leaves. If
  // true, any number run at once. Buffers then have a fixed share, and plans wait for the rest.
  bool shared = false;
  // Memory that the program will come to use besides its jobs, such as for RPC buffers.
  uint64_t host_reserve = 0;
};

// A process's memory budget and thread pools. Make one, before any job. Any thread may call.
class Runtime {
 public:
  explicit Runtime(const RuntimeOptions& options);
  ~Runtime();

  // A plan's memory stays reserved for as long as one of these lives.
  using PlanMemory = std::shared_ptr<const void>;

  // Runs `work` on this thread, and counts all that it allocates against the budget. The memory
  // stays reserved while the result lives, so the result must outlive what `work` built. Work that
  // could never fit fails with kInvalid, in a message that names `input`.
  //
  // While other jobs hold the memory, `work` waits wherever it calls
  // AllocationMeter::WaitForHeadroom(). If it runs out between two such calls, it is stopped by
  // std::bad_alloc and later run again from its start, so it must not build on an earlier run.
  [[nodiscard]] PlanMemory RunMetered(const Cancellation& cancellation, std::string_view input,
                                      const std::function<void()>& work);

  // The threads and buffers for a job whose plan is complete.
  std::shared_ptr<Executor> AcquireExecutor();

  // The bytes that plans and buffers hold now.
  uint64_t memory_in_use() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pdconv
