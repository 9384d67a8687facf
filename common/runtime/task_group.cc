#include "common/runtime/task_group.h"

namespace pdconv {
namespace {

constexpr auto kTickInterval = std::chrono::milliseconds(100);

}  // namespace

TaskGroup::~TaskGroup() {
  stopped_ = true;
  std::unique_lock lock(mutex_);
  wake_at_ = 0;
  drained_.wait(lock, [&] { return unfinished_ == 0; });
}

void TaskGroup::Post(Executor::Pool pool, Executor::Task task) {
  const std::lock_guard counting(mutex_);
  executor_.Post(pool, [this, task = std::move(task)]() mutable {
    std::exception_ptr failure;
    try {
      if (!stopped_ && !cancellation_.stopped()) task();
    } catch (...) {
      failure = std::current_exception();
    }
    // What the task holds must be released before the job can see it as finished.
    task = nullptr;
    const std::lock_guard lock(mutex_);
    if (failure && !stopped_.exchange(true)) failure_ = failure;
    failure = nullptr;
    if (--unfinished_ <= wake_at_) drained_.notify_one();
  });
  ++unfinished_;
}

void TaskGroup::CheckStopped() const {
  cancellation_.Check();
  if (stopped_) Fail(ErrorKind::kCancelled, "another task of the job failed");
}

Arena::Buffer TaskGroup::Borrow(uint64_t bytes) {
  Poll();
  return executor_.arena().Borrow(bytes, [this] { Poll(); });
}

void TaskGroup::Wait(size_t remaining) {
  for (bool drained = false; !drained; Poll()) {
    std::unique_lock lock(mutex_);
    // Tasks wake this thread only once half the queue is done, which saves a wake-up for each one.
    wake_at_ = remaining / 2;
    drained = drained_.wait_for(lock, kTickInterval, [&] { return unfinished_ <= remaining; });
  }
}

void TaskGroup::Poll() {
  cancellation_.Check();
  if (stopped_) {
    const std::lock_guard lock(mutex_);
    std::rethrow_exception(failure_);
  }
  const auto now = std::chrono::steady_clock::now();
  if (now - last_tick_ < kTickInterval) return;
  last_tick_ = now;
  tick_();
}

}  // namespace pdconv
