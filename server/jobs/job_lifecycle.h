// A job's states, and the moves between them. No other code changes a job's state.
//
//              Start()                Finish()
//     QUEUED ----------->  RUNNING  ----------->  SUCCEEDED, FAILED or CANCELLED
//        |   <-----------                            ^
//        |    Requeue(), Recover()                   |
//        +-------------------------------------------+  Finish()
//
// A job finishes straight from QUEUED if it was cancelled there, if it cannot start, or if a run
// that was cut short turns out to have published its output.
#pragma once

#include "pdconv/v1/converter.pb.h"
#include "server/jobs/job_notifier.h"
#include "server/jobs/job_store.h"
#include "server/metrics.h"

namespace pdconv::server {

bool IsLegalMove(v1::Job::State from, v1::Job::State to);

// Performs the moves. Each is on disk before its method returns, and before subscribers hear of it.
// An illegal move fails with kInternal. Any thread may call, but only one at a time for each job.
class JobLifecycle {
 public:
  JobLifecycle(JobStore& store, JobNotifier& notifier, Metrics& metrics)
      : store_(store), notifier_(notifier), metrics_(metrics) {}

  // Stores a new job as QUEUED. Returns false, and stores nothing, if its request id is taken.
  bool Accept(v1::Job& job, const JobStore::PackedRequest& request);
  // Begins an attempt, and counts it.
  void Start(v1::Job& job);
  // Queues a job again after the daemon has stopped it in good order. That attempt is not counted.
  void Requeue(v1::Job& job);
  // Queues a job that the store still shows as running, after a crash or a failure to record its
  // end. That attempt counts.
  void Recover(v1::Job& job);
  // Ends a job that has its report or its failure.
  void Finish(v1::Job& job);

 private:
  JobStore& store_;
  JobNotifier& notifier_;
  Metrics& metrics_;
};

}  // namespace pdconv::server
