#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>

#include "common/base/cancellation.h"
#include "common/runtime/executor.h"

namespace pdconv {

// One job's tasks on the executor. Once a task throws or the job is cancelled, the tasks that have
// not started are skipped, and the error is thrown on the job's own thread. Declare a TaskGroup
// after whatever its tasks use, since its destructor waits for them.
class TaskGroup {
 public:
  // `tick` runs on the job's thread about ten times a second, while it waits here.
  TaskGroup(Executor& executor, const Cancellation& cancellation, std::function<void()> tick)
      : executor_(executor), cancellation_(cancellation), tick_(std::move(tick)) {}
  // Abandons what has not started, and waits for the rest.
  ~TaskGroup();

  Executor& executor() const { return executor_; }

  // Any thread may call these two. Long tasks call CheckStopped() now and then.
  void Post(Executor::Pool pool, Executor::Task task);
  void CheckStopped() const;

  // Only the job's own thread may call the rest.
  Arena::Buffer Borrow(uint64_t bytes);
  // Waits until at most `remaining` tasks are unfinished.
  void Wait(size_t remaining = 0);

 private:
  void Poll();

  Executor& executor_;
  const Cancellation& cancellation_;
  std::function<void()> tick_;
  std::chrono::steady_clock::time_point last_tick_ = std::chrono::steady_clock::now();
  std::atomic<bool> stopped_ = false;
  std::mutex mutex_;
  std::condition_variable drained_;
  size_t unfinished_ = 0;
  size_t wake_at_ = 0;
  std::exception_ptr failure_;
};

}  // namespace pdconv
