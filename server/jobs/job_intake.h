#pragma once

#include <string>

#include "pdconv/v1/converter.pb.h"
#include "server/jobs/job_runner.h"
#include "server/jobs/scheduler.h"

namespace pdconv::server {

// Where jobs come in: from callers, and from the store after a restart. Any thread may call.
class JobIntake {
 public:
  // Queues the unfinished jobs of an earlier daemon.
  JobIntake(const JobRunner::Parts& parts, Scheduler& scheduler);

  // Both return once the change is on disk.
  v1::Job Submit(v1::SubmitJobRequest request);
  v1::Job Cancel(const std::string& id);

 private:
  void Restore(const std::string& id);

  JobRunner::Parts parts_;
  Scheduler& scheduler_;
};

}  // namespace pdconv::server
