#pragma once

#include <string>

#include "pdconv/v1/converter.pb.h"
#include "server/jobs/job_services.h"
#include "server/jobs/scheduler.h"

namespace pdconv::server {

// Checks the jobs that callers submit, stores them, and hands them to the scheduler. Any thread may
// call.
class JobIntake {
 public:
  // Queues the jobs that an earlier daemon left unfinished in the store.
  JobIntake(const JobServices& services, Scheduler& scheduler);

  // Both return once the change is on disk.
  v1::Job Submit(v1::SubmitJobRequest request);
  v1::Job Cancel(const std::string& id);

 private:
  void Restore(const std::string& id);

  JobServices services_;
  Scheduler& scheduler_;
};

}  // namespace pdconv::server
