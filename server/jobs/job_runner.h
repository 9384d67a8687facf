#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "common/base/cancellation.h"
#include "common/job/jobs.h"
#include "server/jobs/job_services.h"
#include "server/support/memory_quota.h"

namespace pdconv::server {

// A job fails once the daemon has crashed this many times while running it.
inline constexpr uint32_t kMaxAttempts = 3;

// Runs stored jobs on the engine. Each of these records is on disk before the next step begins:
//
//   1. The job is RUNNING, and the attempt is counted.
//   2. The job has this report, and is about to publish its output.
//   3. The job is in its final state.
//
// After a crash between 2 and 3, the report tells whether the output in place is the job's own.
class JobRunner {
 public:
  // The scheduler's part in admitting a job whose cost has become known. It may suspend the job.
  using AdmitToLane = std::function<void(const JobCost&)>;

  // `request_memory` is shared by the requests of all running jobs.
  JobRunner(const JobServices& services, uint64_t request_memory);

  // Runs the job on this thread. Returns false if the job was suspended, and so is queued again.
  // Throws only if the store fails.
  bool Run(const std::string& id, Cancellation& cancellation, const AdmitToLane& admit_to_lane);

 private:
  // A stored request, with its "upload:" and "download:" paths turned into real ones.
  struct BoundRequest;

  std::optional<v1::Report> FindPublished(const JobStore::Record& record);
  v1::Report Attempt(JobStore::Record& record, Cancellation& cancellation,
                     const AdmitToLane& admit_to_lane);
  void RemoveStaging(const std::string& id);

  JobServices services_;
  MemoryQuota request_memory_;
};

}  // namespace pdconv::server
