#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>

namespace pdconv {

// The fixed memory from which every job's buffers come. Requests are served in order of arrival,
// and each job makes one at a time, so jobs take turns window by window. Any thread may call.
class Arena {
 public:
  // A block-aligned buffer. It returns to the arena when its last copy is destroyed.
  using Buffer = std::shared_ptr<std::byte>;
  static constexpr uint64_t kBuffersInFlight = 3;

  // Touching a page for the first time costs more than filling it. So at first the arena lends from
  // only `first_active_bytes` of its memory. That active part grows with the buffers that are asked
  // for, so that one can always be filled while others are being written.
  Arena(uint64_t size, uint64_t first_active_bytes);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  uint64_t size() const { return size_; }
  uint64_t in_use() const;

  // Says that `count` buffers this large will be wanted at once.
  void Expect(uint64_t bytes, uint64_t count = kBuffersInFlight);
  // Waits for a buffer of `bytes`, which is at most size(). Meanwhile it calls `while_waiting` now
  // and then, which may throw to give up.
  Buffer Borrow(uint64_t bytes, const std::function<void()>& while_waiting);

 private:
  std::byte* TryTake(uint64_t bytes);
  void Return(std::byte* start, uint64_t bytes);
  // The caller of these holds the mutex.
  void Activate(uint64_t bytes);
  void AddFree(std::byte* start, uint64_t bytes);

  uint64_t size_;
  std::byte* mapping_;
  std::byte* start_;
  uint64_t active_bytes_ = 0;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::byte*, uint64_t> free_;
  std::list<uint64_t> waiting_;
  uint64_t in_use_ = 0;
  bool next_large_from_top_ = false;
};

}  // namespace pdconv
