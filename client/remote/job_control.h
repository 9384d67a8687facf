#pragma once

#include <string>

#include "client/remote/daemon.h"

namespace pdconv::client {

// Shows a job's progress until it has finished, across restarts of the daemon.
v1::Job FollowJob(Daemon& daemon, const std::string& job_id, ProgressBar& progress);

// Cancels a job, and returns it once it has finished. It may have succeeded, if it was too late to
// cancel. No signal interrupts this.
v1::Job StopJob(Session& session, const std::string& job_id);

// A finished job's report. If the job has a failure instead, this throws it.
const v1::Report& ReportOf(const v1::Job& job);

}  // namespace pdconv::client
