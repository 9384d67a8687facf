#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>

namespace pdconv {

// Runs one task at a time on a thread of its own, while its owner does something else. The thread
// starts with the first task. Only the owner may call. The destructor waits for a task that is
// running, so declare this after whatever the tasks use.
class WorkerThread {
 public:
  // Waits for the previous task as Wait() does, and then starts `task`.
  void Start(std::move_only_function<void()> task);
  // Returns once no task is running. Throws what the last task threw, but only once.
  void Wait();

 private:
  void Serve(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  // The task that is waiting or running. It is empty when the thread is idle.
  std::move_only_function<void()> task_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace pdconv
