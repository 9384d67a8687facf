#include "client/remote/job_control.h"

#include <format>

#include "common/base/text.h"
#include "proto/rpc/errors.h"

namespace pdconv::client {

v1::Job FollowJob(Daemon& daemon, const std::string& job_id, ProgressBar& progress) {
  v1::Job latest;
  try {
    daemon.RetryWhileAway([&] {
      daemon.WatchJob(job_id, [&](const v1::Job& job) {
        latest = job;
        if (job.outcome_case() == v1::Job::OUTCOME_NOT_SET) progress.Update(job.progress());
      });
    });
  } catch (const DaemonAway& away) {
    throw DaemonAway(std::format("{}\nthe job is not lost; see: pdconv jobs wait {}", away.what(),
                                 ShellWord(job_id)));
  }
  progress.Clear();
  return latest;
}

v1::Job StopJob(Session& session, const std::string& job_id) {
  Daemon daemon(session, {});
  try {
    daemon.CancelJob(job_id);
  } catch (const DaemonAway& away) {
    Fail(ErrorKind::kRetry, "{}\nthe job is not cancelled; try again with: pdconv jobs cancel {}",
         away.what(), ShellWord(job_id));
  }
  return FollowJob(daemon, job_id, session.progress);
}

const v1::Report& ReportOf(const v1::Job& job) {
  if (!job.has_report()) throw rpc::FromFailure(job.failure());
  return job.report();
}

}  // namespace pdconv::client
