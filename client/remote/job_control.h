#pragma once

#include <string>

#include "client/remote/daemon.h"

namespace pdconv::client {

// Shows a job's progress until it has finished, across restarts of the daemon.
v1::Job FollowJob(Daemon& daemon, const std::string& job_id, ProgressBar& progress);

// Cancels a job and returns it finished: succeeded, if it was too late. No signal stops this.
v1::Job StopJob(Session& session, const std::string& job_id);

// A finished job's report. Throws its failure, if it has that instead.
const v1::Report& ReportOf(const v1::Job& job);

}  // namespace pdconv::client
