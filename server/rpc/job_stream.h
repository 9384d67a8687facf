#pragma once

#include <grpcpp/impl/codegen/server_callback.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/jobs/job_notifier.h"

namespace pdconv::server {

// One WatchJob call. It takes no thread, and holds at most two states of its job: the one that is
// being sent and the newest. It lives until gRPC is done with it.
class JobStream : public grpc::ServerWriteReactor<v1::Job>, public JobSubscriber {
 public:
  // The stream counts itself in `open` until it is done.
  static JobStream* Open(JobNotifier& notifier, const std::string& id, std::atomic<size_t>& open);
  // Returns a stream that ends at once with `reason`.
  static grpc::ServerWriteReactor<v1::Job>* Refused(const grpc::Status& reason);

  void Offer(std::shared_ptr<const v1::Job> job) override;
  void Close(const grpc::Status& reason) override;

 private:
  JobStream(JobNotifier& notifier, std::string id, std::atomic<size_t>& open);

  void OnWriteDone(bool ok) override;
  void OnCancel() override;
  void OnDone() override;
  // Starts the next write, or ends the call, unless a write is under way. It may unlock `lock`.
  void Advance(std::unique_lock<std::mutex>& lock);

  JobNotifier& notifier_;
  const std::string id_;
  std::atomic<size_t>& open_;
  std::shared_ptr<JobStream> self_;

  std::mutex mutex_;
  std::shared_ptr<const v1::Job> sending_;
  std::shared_ptr<const v1::Job> newest_;
  std::optional<grpc::Status> ending_;
  bool ended_ = false;
};

}  // namespace pdconv::server
