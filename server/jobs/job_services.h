#pragma once

#include "common/job/files.h"
#include "common/job/jobs.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/job_notifier.h"
#include "server/jobs/job_store.h"
#include "server/metrics.h"
#include "server/transfers/transfer_space.h"

namespace pdconv::server {

// The objects that all of the daemon's jobs and calls share. RunDaemon() owns them.
struct JobServices {
  Runtime& runtime;
  const FileSystem& roots;
  TransferSpace& transfers;
  JobStore& store;
  JobLifecycle& lifecycle;
  JobNotifier& notifier;
  Metrics& metrics;
};

}  // namespace pdconv::server
