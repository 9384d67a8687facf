#pragma once

#include <grpcpp/support/status.h>

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "pdconv/v1/converter.pb.h"
#include "server/jobs/job_store.h"

namespace boost::asio {
class thread_pool;
}

namespace pdconv::server {

// Receives the states of one job, for a caller of WatchJob. Neither method may block.
class JobSubscriber {
 public:
  virtual ~JobSubscriber() = default;
  virtual void Offer(std::shared_ptr<const v1::Job> job) = 0;
  // Says that no more states will come.
  virtual void Close(const grpc::Status& reason) = 0;
};

// Tells callers how jobs stand: what the store holds, plus the progress of those that run.
// Watchers are served in order by a thread of its own, so no job waits for one. Any thread may
// call.
class JobNotifier {
 public:
  explicit JobNotifier(JobStore& store);
  ~JobNotifier();

  // Tells the job's subscribers of new progress, or of a new state that is already in the store.
  void Announce(v1::Job job);
  v1::Job WithProgress(v1::Job job);

  // Offers the job to `watcher` now, and again after each change.
  void Watch(const std::string& id, const std::shared_ptr<JobSubscriber>& watcher);
  void Unwatch(const std::string& id, const std::shared_ptr<JobSubscriber>& watcher);
  // Closes every watcher, once it has had what was announced before.
  void CloseAll(const grpc::Status& reason);

 private:
  void Deliver(const std::shared_ptr<const v1::Job>& job);

  JobStore& store_;
  std::mutex progress_mutex_;
  std::map<std::string, v1::Progress> progress_;
  std::multimap<std::string, std::shared_ptr<JobSubscriber>>
      watchers_;  // Only `thread_` touches it.
  std::unique_ptr<boost::asio::thread_pool> thread_;
};

}  // namespace pdconv::server
