#include "server/rpc/job_stream.h"

#include <utility>

#include "server/jobs/job_messages.h"

namespace pdconv::server {

JobStream::JobStream(JobNotifier& notifier, std::string id, std::atomic<size_t>& open)
    : notifier_(notifier), id_(std::move(id)), open_(open) {}

JobStream* JobStream::Open(JobNotifier& notifier, const std::string& id,
                           std::atomic<size_t>& open) {
  const std::shared_ptr<JobStream> stream(new JobStream(notifier, id, open));
  stream->self_ = stream;
  ++open;
  notifier.Watch(id, stream);
  return stream.get();
}

grpc::ServerWriteReactor<v1::Job>* JobStream::Refused(const grpc::Status& reason) {
  struct Refusal : grpc::ServerWriteReactor<v1::Job> {
    void OnDone() override { delete this; }
  };
  auto* refusal = new Refusal;
  refusal->Finish(reason);
  return refusal;
}

void JobStream::Offer(std::shared_ptr<const v1::Job> job) {
  std::unique_lock lock(mutex_);
  if (ending_) return;
  if (IsFinished(*job)) ending_ = grpc::Status::OK;
  newest_ = std::move(job);
  Advance(lock);
}

void JobStream::Close(const grpc::Status& reason) {
  std::unique_lock lock(mutex_);
  if (ending_) return;
  ending_ = reason;
  Advance(lock);
}

void JobStream::OnWriteDone(bool ok) {
  std::unique_lock lock(mutex_);
  sending_.reset();
  if (!ok) {
    newest_.reset();
    ending_ = grpc::Status::CANCELLED;
  }
  Advance(lock);
}

void JobStream::OnCancel() { Close(grpc::Status::CANCELLED); }

void JobStream::OnDone() {
  --open_;
  const std::shared_ptr<JobStream> self = std::move(self_);
  notifier_.Unwatch(id_, self);
}

void JobStream::Advance(std::unique_lock<std::mutex>& lock) {
  if (sending_ || ended_) return;
  if (newest_) {
    const auto job = sending_ = std::move(newest_);
    lock.unlock();
    StartWrite(job.get());
  } else if (ending_) {
    ended_ = true;
    const grpc::Status status = *ending_;
    lock.unlock();
    Finish(status);
  }
}

}  // namespace pdconv::server
