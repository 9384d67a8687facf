#include "server/jobs/job_messages.h"

#include <google/protobuf/util/time_util.h>

#include <chrono>

namespace pdconv::server {

bool IsFinished(const v1::Job& job) {
  return job.state() != v1::Job::QUEUED && job.state() != v1::Job::RUNNING;
}

v1::Conversion& WorkOf(v1::SubmitJobRequest& request) {
  return *(request.has_verify() ? request.mutable_verify() : request.mutable_convert());
}

google::protobuf::Timestamp Now() {
  const std::chrono::nanoseconds time = std::chrono::system_clock::now().time_since_epoch();
  return google::protobuf::util::TimeUtil::NanosecondsToTimestamp(time.count());
}

}  // namespace pdconv::server
