#include "common/base/worker_thread.h"

#include <utility>

namespace pdconv {

void WorkerThread::Start(std::move_only_function<void()> task) {
  Wait();
  if (!thread_.joinable())
    thread_ = std::jthread([this](const std::stop_token& stop) { Serve(stop); });
  const std::lock_guard lock(mutex_);
  task_ = std::move(task);
  changed_.notify_all();
}

void WorkerThread::Wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !task_; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void WorkerThread::Serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return static_cast<bool>(task_); })) {
    lock.unlock();
    try {
      task_();
    } catch (...) {
      failure_ = std::current_exception();
    }
    lock.lock();
    task_ = nullptr;
    changed_.notify_all();
  }
}

}  // namespace pdconv
