#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "common/base/cancellation.h"
#include "common/job/files.h"
#include "common/job/jobs.h"
#include "server/jobs/job_notifier.h"
#include "server/jobs/job_store.h"
#include "server/metrics.h"
#include "server/support/memory_quota.h"
#include "server/transfers/request_files.h"

namespace pdconv::server {

// A job that was running at this many crashes fails.
inline constexpr uint32_t kMaxAttempts = 3;

// Takes stored jobs through their states. Each step is on disk before the next begins:
//
//   1. RUNNING, with the attempt counted.
//   2. The report, just before the output is published.
//   3. The final state.
//
// So after a crash between 2 and 3, the report tells whether the output is already the job's own.
class JobRunner {
 public:
  struct Parts {
    Runtime& runtime;
    const FileSystem& roots;
    TransferSpace& transfers;
    JobStore& store;
    JobNotifier& notifier;
    Metrics& metrics;
  };

  // `request_memory` is for the requests of all running jobs.
  JobRunner(const Parts& parts, uint64_t request_memory);

  // Runs the job on this thread, and tells `on_size` how many bytes it has to move. Returns false
  // if it was suspended, and so is queued again. Throws only if the store fails.
  bool Run(const std::string& id, Cancellation& cancellation,
           const std::function<void(uint64_t)>& on_size);

 private:
  // A stored request, with its paths bound.
  struct Work;

  std::optional<v1::Report> FindPublished(const JobStore::Record& record);
  v1::Report Attempt(JobStore::Record& record, Cancellation& cancellation,
                     const std::function<void(uint64_t)>& on_size);
  void RemoveStaging(const std::string& id);
  void Start(v1::Job& job);
  void Requeue(v1::Job& job);
  void Finish(v1::Job& job);

  Parts parts_;
  MemoryQuota request_memory_;
};

}  // namespace pdconv::server
