#include "common/runtime/runtime.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <new>

#include "common/base/text.h"
#include "common/runtime/allocation_meter.h"
#include "common/runtime/executor.h"
#include "common/runtime/plan_budget.h"

namespace pdconv {
namespace {

// This is set aside for memory that nothing counts: code that is paged in later, stacks, queued
// tasks and gaps in the heap.
constexpr uint64_t kUncountedBytes = 6 * kMiB;
constexpr uint64_t kMaxSharedExecutorBytes = 512 * kMiB;

uint64_t ResidentBytes() {
  uint64_t total_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

uint64_t UnusedBytes(const RuntimeOptions& options) {
  const uint64_t taken =
      ResidentBytes() + options.host_reserve + kUncountedBytes + options.memory / 64;
  return options.memory - std::min(options.memory, taken);
}

void TuneProcess() {
  // By default the allocator holds on to large freed buffers, and makes a heap for each of many
  // threads. Both would take resident memory that the budget does not see.
  mallopt(M_MMAP_THRESHOLD, 256 * kKiB);
  mallopt(M_ARENA_MAX, 4);
  // A large plan frees a million small blocks. Merging each with its neighbours at once is quicker
  // than leaving them in the allocator's fast bins, to be merged later.
  mallopt(M_MXFAST, 0);
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

bool RunsWithoutRefusal(const std::function<void()>& work, const AllocationMeter& meter) {
  try {
    AllocationMeter::WaitForHeadroom();
    work();
  } catch (...) {
    // A library may have turned the refusal into an error of its own.
    if (meter.refused_bytes() == 0) throw;
  }
  return meter.refused_bytes() == 0;
}

}  // namespace

class Runtime::State {
 public:
  State(const RuntimeOptions& given, uint64_t small_pool_bytes, uint64_t large_pool_bytes)
      : options(given), plans(small_pool_bytes, large_pool_bytes) {}

  RuntimeOptions options;
  PlanBudget plans;
  std::shared_ptr<Executor> shared_executor;
};

Runtime::Runtime(const RuntimeOptions& options) {
  if (options.memory < kMinMemory) {
    Fail(ErrorKind::kUsage, "--memory {} is too little; the least is {}",
         FormatSize(options.memory), FormatSize(kMinMemory));
  }
  TuneProcess();
  const uint64_t unused = UnusedBytes(options);
  if (!options.shared) {
    state_ = std::make_unique<State>(options, 0, unused);
    return;
  }
  const uint64_t executor_bytes =
      std::clamp(unused * 2 / 5, kMinExecutorBytes, kMaxSharedExecutorBytes);
  if (unused < executor_bytes + 2 * kMiB) {
    Fail(ErrorKind::kUsage, "--memory {} leaves no room for jobs; raise it",
         FormatSize(options.memory));
  }
  const uint64_t plan_bytes = unused - executor_bytes;
  const uint64_t small_pool_bytes = std::min(plan_bytes / 5, 64 * kMiB);
  state_ = std::make_unique<State>(options, small_pool_bytes, plan_bytes - small_pool_bytes);
  state_->shared_executor = std::make_shared<Executor>(executor_bytes, options.threads);
}

Runtime::~Runtime() = default;

Runtime::PlanMemory Runtime::RunMetered(const Cancellation& cancellation, std::string_view input,
                                        const std::function<void()>& work) {
  const auto grant = std::make_shared<PlanBudget::Grant>(state_->plans);
  AllocationMeter meter(
      {.grow_now = [&](uint64_t bytes) { return grant->GrowNow(bytes); },
       .wait_and_grow = [&](uint64_t bytes) { return grant->WaitAndGrow(bytes, cancellation); }});
  while (!RunsWithoutRefusal(work, meter)) {
    cancellation.Check();
    if (meter.refused_bytes() > state_->plans.largest_plan()) {
      Refuse(
          "listing the files and tensors of {} and mapping them takes more than the {} that "
          "--memory {} leaves "
          "for that; raise --memory",
          Quote(input), FormatSize(state_->plans.largest_plan()),
          FormatSize(state_->options.memory));
    }
    // The work has unwound and holds no lock, so it is safe to wait. Asking for double keeps the
    // time of all the attempts within about twice that of the last.
    meter.Restart(2 * meter.refused_bytes());
  }
  grant->Finish(meter.peak_bytes());
  return grant;
}

std::shared_ptr<Executor> Runtime::AcquireExecutor() {
  if (state_->shared_executor != nullptr) return state_->shared_executor;
  const uint64_t unused = UnusedBytes(state_->options);
  if (unused < kMinExecutorBytes) {
    Refuse("the list of tensors leaves too little of --memory {} to move them; raise --memory",
           FormatSize(state_->options.memory));
  }
  return std::make_shared<Executor>(unused, state_->options.threads);
}

uint64_t Runtime::memory_in_use() const {
  const auto& executor = state_->shared_executor;
  return state_->plans.in_use() + (executor != nullptr ? executor->arena().in_use() : 0);
}

}  // namespace pdconv
