#pragma once

#include <array>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "common/base/cancellation.h"
#include "common/base/sizes.h"
#include "server/jobs/job_runner.h"
#include "server/transfers/request_files.h"

namespace pdconv::server {

// A job that moves more bytes than this runs in the large lane.
inline constexpr uint64_t kSmallJobBytes = 256 * kMiB;

// A lane is a first-in, first-out queue with its own limit on running jobs. Having several lets a
// small job pass large ones.
enum class Lane {
  // Jobs of unknown size start here too. They move to kLarge if their plan shows that they are
  // large.
  kSmall,
  kLarge,
  // Jobs on their last attempt run one at a time, so that one which crashes the daemon does not use
  // up the last attempt of another.
  kLastAttempt,
};

// Decides when each unfinished job runs. Any thread may call.
class Scheduler {
 public:
  struct Counts {
    size_t queued = 0;
    size_t running = 0;
  };

  Scheduler(JobRunner& runner, size_t large_jobs, size_t max_queue);
  ~Scheduler() { Stop(); }

  // Holds a place in the queue while `store` puts the job on disk, and queues it if that returns
  // true. Fails with RESOURCE_EXHAUSTED if the queue is full.
  bool Add(const std::string& id, Lane lane, TransferList transfers,
           const std::function<bool()>& store);
  // Queues a job that an earlier daemon accepted, whatever the limit.
  void Restore(const std::string& id, Lane lane, TransferList transfers);
  // A queued job is finished by the time this returns.
  void Cancel(const std::string& id);

  void Start();
  // Suspends the running jobs, and waits until they are queued again or have finished.
  void Stop();

  Counts counts();

 private:
  struct Entry {
    std::string id;
    Lane lane;
    TransferList transfers;
    bool cancel_requested = false;
    Cancellation* running = nullptr;
  };
  struct LaneState {
    size_t limit;
    size_t running = 0;
    std::deque<Entry*> queue;

    bool has_room() const { return running < limit; }
  };

  // The caller of these holds `mutex_`. RunNext() releases it while the job runs.
  LaneState& StateOf(Lane lane) { return lanes_.at(std::to_underlying(lane)); }
  LaneState* ReadyLane();
  void Enqueue(Entry& entry);
  void RunNext(LaneState* lane, std::unique_lock<std::mutex>& lock);
  LaneState* MoveToLargeLane(Entry& entry);

  void Work();

  JobRunner& runner_;
  const size_t max_queue_;

  std::mutex mutex_;
  std::condition_variable ready_;
  std::unordered_map<std::string, Entry> entries_;
  std::array<LaneState, 3> lanes_;
  size_t running_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread> workers_;
};

}  // namespace pdconv::server
