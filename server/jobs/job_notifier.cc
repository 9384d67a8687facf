#include "server/jobs/job_notifier.h"

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

#include "proto/rpc/errors.h"

namespace pdconv::server {

JobNotifier::JobNotifier(JobStore& store)
    : store_(store), thread_(std::make_unique<boost::asio::thread_pool>(1)) {}

JobNotifier::~JobNotifier() { thread_->join(); }

void JobNotifier::Announce(v1::Job job) {
  boost::asio::post(
      *thread_, [this, job = std::make_shared<const v1::Job>(std::move(job))] { Deliver(job); });
}

void JobNotifier::Deliver(const std::shared_ptr<const v1::Job>& job) {
  {
    const std::lock_guard lock(progress_mutex_);
    if (job->has_progress()) {
      progress_[job->id()] = job->progress();
    } else {
      progress_.erase(job->id());
    }
  }
  const auto [first, last] = watchers_.equal_range(job->id());
  for (auto entry = first; entry != last; ++entry) entry->second->Offer(job);
}

v1::Job JobNotifier::WithProgress(v1::Job job) {
  if (job.state() != v1::Job::RUNNING) return job;
  const std::lock_guard lock(progress_mutex_);
  if (const auto found = progress_.find(job.id()); found != progress_.end()) {
    *job.mutable_progress() = found->second;
  }
  return job;
}

void JobNotifier::Watch(const std::string& id, const std::shared_ptr<JobSubscriber>& watcher) {
  boost::asio::post(*thread_, [this, id, watcher] {
    try {
      watcher->Offer(std::make_shared<const v1::Job>(WithProgress(store_.Get(id))));
      watchers_.emplace(id, watcher);
    } catch (...) {
      watcher->Close(rpc::CurrentStatus());
    }
  });
}

void JobNotifier::Unwatch(const std::string& id, const std::shared_ptr<JobSubscriber>& watcher) {
  boost::asio::post(*thread_, [this, id, watcher] {
    const auto [first, last] = watchers_.equal_range(id);
    const auto found =
        std::find_if(first, last, [&](auto& entry) { return entry.second == watcher; });
    if (found != last) watchers_.erase(found);
  });
}

void JobNotifier::CloseAll(const grpc::Status& reason) {
  boost::asio::post(*thread_, [this, reason] {
    for (const auto& [id, watcher] : watchers_) watcher->Close(reason);
  });
}

}  // namespace pdconv::server
