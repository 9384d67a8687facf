#include "server/jobs/scheduler.h"

#include <algorithm>
#include <chrono>
#include <format>

#include "proto/rpc/errors.h"
#include "server/support/log.h"

namespace pdconv::server {
namespace {

// Small jobs spend most of their time waiting for syncs, which the disk can serve together.
constexpr size_t kSmallJobsAtOnce = 8;

}  // namespace

Scheduler::Scheduler(JobRunner& runner, size_t large_jobs, size_t max_queue)
    : runner_(runner),
      max_queue_(max_queue),
      lanes_{{{.limit = kSmallJobsAtOnce}, {.limit = large_jobs}, {.limit = 1}}} {}

bool Scheduler::Add(const std::string& id, Lane lane, TransferList transfers,
                    const std::function<bool()>& store) {
  std::unique_lock lock(mutex_);
  if (entries_.size() - running_ >= max_queue_) {
    throw rpc::StatusError(
        grpc::RESOURCE_EXHAUSTED,
        std::format("the daemon's queue is full (--max-queue {}); try again later", max_queue_));
  }
  Entry& entry = entries_[id] = {id, lane, std::move(transfers)};
  lock.unlock();
  bool stored = false;
  std::exception_ptr failure;
  try {
    stored = store();
  } catch (...) {
    failure = std::current_exception();
  }
  lock.lock();
  if (stored) {
    Enqueue(entry);
  } else {
    entries_.erase(id);
  }
  if (failure) std::rethrow_exception(failure);
  return stored;
}

void Scheduler::Restore(const std::string& id, Lane lane, TransferList transfers) {
  const std::lock_guard lock(mutex_);
  Enqueue(entries_[id] = {id, lane, std::move(transfers)});
}

void Scheduler::Enqueue(Entry& entry) {
  if (entry.cancel_requested) {
    entry.lane = Lane::kSmall;
    StateOf(entry.lane).queue.push_front(&entry);
  } else {
    StateOf(entry.lane).queue.push_back(&entry);
  }
  ready_.notify_one();
}

void Scheduler::Cancel(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto found = entries_.find(id);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  entry.cancel_requested = true;
  if (entry.running != nullptr) entry.running->Cancel();
  if (std::erase(StateOf(entry.lane).queue, &entry) == 0) return;
  // A queued job has only its end to record. This thread does that, so that no worker is needed.
  LaneState own_lane{.limit = 1, .queue = {&entry}};
  RunNext(&own_lane, lock);
}

void Scheduler::Start() {
  for (const LaneState& lane : lanes_) {
    for (size_t i = 0; i < lane.limit; ++i) workers_.emplace_back([this] { Work(); });
  }
}

void Scheduler::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    for (auto& [id, entry] : entries_) {
      if (entry.running != nullptr) entry.running->Suspend();
    }
  }
  ready_.notify_all();
  workers_.clear();
}

Scheduler::Counts Scheduler::counts() {
  const std::lock_guard lock(mutex_);
  return {.queued = entries_.size() - running_, .running = running_};
}

Scheduler::LaneState* Scheduler::ReadyLane() {
  auto* found = std::ranges::find_if(
      lanes_, [](const LaneState& lane) { return lane.has_room() && !lane.queue.empty(); });
  return found != lanes_.end() ? found : nullptr;
}

void Scheduler::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    ready_.wait(lock, [this] { return stopping_ || ReadyLane() != nullptr; });
    if (stopping_) return;
    RunNext(ReadyLane(), lock);
  }
}

void Scheduler::RunNext(LaneState* lane, std::unique_lock<std::mutex>& lock) {
  Entry& entry = *lane->queue.front();
  lane->queue.pop_front();
  const std::string id = entry.id;
  Cancellation cancellation;
  if (entry.cancel_requested) cancellation.Cancel();
  entry.running = &cancellation;
  ++lane->running;
  ++running_;
  if (ReadyLane() != nullptr) ready_.notify_one();
  lock.unlock();

  bool finished = false;
  try {
    finished = runner_.Run(id, cancellation, [&](const JobCost& cost) {
      const std::lock_guard relock(mutex_);
      const bool is_large = std::max(cost.moved_bytes, cost.scratch_bytes) > kSmallJobBytes;
      if (is_large && entry.lane == Lane::kSmall) lane = MoveToLargeLane(entry);
    });
  } catch (const std::exception& error) {
    // The store failed, perhaps because its disk is full. The job is queued again, and then either
    // runs once more or is found to have published its output.
    Log(Level::kError, "job not recorded", {{"job", id}, {"error", error.what()}});
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }

  lock.lock();
  entry.running = nullptr;
  --lane->running;
  --running_;
  if (finished) {
    entries_.erase(id);
  } else {
    Enqueue(entry);
  }
}

// The job runs on if the large lane has room and no one is waiting for it. Otherwise it is
// suspended, to be queued there. Returns the lane in which the job counts as running until it
// stops.
Scheduler::LaneState* Scheduler::MoveToLargeLane(Entry& entry) {
  LaneState& small = StateOf(Lane::kSmall);
  LaneState& large = StateOf(Lane::kLarge);
  entry.lane = Lane::kLarge;
  if (!large.has_room() || !large.queue.empty()) {
    entry.running->Suspend();
    return &small;
  }
  --small.running;
  ++large.running;
  ready_.notify_one();
  return &large;
}

}  // namespace pdconv::server
