#include "server/jobs/job_lifecycle.h"

#include <algorithm>
#include <utility>

#include "common/base/error.h"
#include "proto/rpc/errors.h"
#include "server/jobs/job_messages.h"
#include "server/support/log.h"

namespace pdconv::server {
namespace {

constexpr std::pair<v1::Job::State, v1::Job::State> kLegalMoves[] = {
    {v1::Job::STATE_UNSPECIFIED, v1::Job::QUEUED}, {v1::Job::QUEUED, v1::Job::RUNNING},
    {v1::Job::QUEUED, v1::Job::SUCCEEDED},         {v1::Job::QUEUED, v1::Job::FAILED},
    {v1::Job::QUEUED, v1::Job::CANCELLED},         {v1::Job::RUNNING, v1::Job::QUEUED},
    {v1::Job::RUNNING, v1::Job::SUCCEEDED},        {v1::Job::RUNNING, v1::Job::FAILED},
    {v1::Job::RUNNING, v1::Job::CANCELLED},
};

void MoveTo(v1::Job::State state, v1::Job& job) {
  if (!IsLegalMove(job.state(), state)) {
    Fail(ErrorKind::kInternal, "internal error: job {} cannot move from {} to {}", job.id(),
         v1::Job::State_Name(job.state()), v1::Job::State_Name(state));
  }
  job.set_state(state);
}

v1::Job::State FinalState(const v1::Job& job) {
  if (job.has_report()) return v1::Job::SUCCEEDED;
  return job.failure().kind() == v1::Failure::CANCELLED ? v1::Job::CANCELLED : v1::Job::FAILED;
}

void LogOutcome(const v1::Job& job) {
  if (job.state() == v1::Job::SUCCEEDED) {
    Log(Level::kInfo, "job succeeded",
        {{"job", job.id()},
         {"bytes", job.report().output_bytes()},
         {"seconds", job.report().seconds()}});
  } else if (job.state() == v1::Job::CANCELLED) {
    Log(Level::kInfo, "job cancelled", {{"job", job.id()}});
  } else {
    const std::string error = rpc::ToStatus(rpc::FromFailure(job.failure())).error_message();
    Log(Level::kWarning, "job failed", {{"job", job.id()}, {"error", error}});
  }
}

}  // namespace

bool IsLegalMove(v1::Job::State from, v1::Job::State to) {
  return std::ranges::contains(kLegalMoves, std::pair(from, to));
}

bool JobLifecycle::Accept(v1::Job& job, const JobStore::PackedRequest& request) {
  MoveTo(v1::Job::QUEUED, job);
  if (!store_.Add(job, request)) return false;
  Log(Level::kInfo, "job accepted",
      {{"job", job.id()}, {"input", job.input()}, {"output", job.output()}});
  return true;
}

void JobLifecycle::Start(v1::Job& job) {
  MoveTo(v1::Job::RUNNING, job);
  job.set_attempts(job.attempts() + 1);
  *job.mutable_start_time() = Now();
  store_.Update(job);
  notifier_.Announce(job);
  Log(Level::kInfo, "job started", {{"job", job.id()}, {"attempt", uint64_t{job.attempts()}}});
}

void JobLifecycle::Requeue(v1::Job& job) {
  job.set_attempts(job.attempts() - 1);
  Recover(job);
  Log(Level::kInfo, "job requeued", {{"job", job.id()}});
}

void JobLifecycle::Recover(v1::Job& job) {
  MoveTo(v1::Job::QUEUED, job);
  store_.Update(job);
  notifier_.Announce(job);
}

void JobLifecycle::Finish(v1::Job& job) {
  MoveTo(FinalState(job), job);
  *job.mutable_finish_time() = Now();
  store_.Update(job);
  metrics_.CountFinished(job);
  LogOutcome(job);
  notifier_.Announce(job);
}

}  // namespace pdconv::server
