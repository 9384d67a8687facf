#include "server/jobs/job_runner.h"

#include "common/job/jobs.h"
#include "proto/rpc/errors.h"
#include "server/jobs/job_messages.h"
#include "server/support/log.h"
#include "server/transfers/download.h"
#include "server/transfers/presenting.h"

namespace pdconv::server {
namespace {

v1::Job::State FinalState(const v1::Job& job) {
  if (job.has_report()) return v1::Job::SUCCEEDED;
  return job.failure().kind() == v1::Failure::CANCELLED ? v1::Job::CANCELLED : v1::Job::FAILED;
}

}  // namespace

struct JobRunner::Work {
  Work(const Parts& parts, const std::string& id)
      : request(parts.store.GetRequest(id)),
        conversion(WorkOf(request)),
        request_files(parts.roots, parts.transfers, id) {
    request_files.Bind(conversion);
  }

  v1::SubmitJobRequest request;
  v1::Conversion& conversion;
  RequestFiles request_files;
};

JobRunner::JobRunner(const Parts& parts, uint64_t request_memory)
    : parts_(parts), request_memory_(request_memory) {}

bool JobRunner::Run(const std::string& id, Cancellation& cancellation,
                    const std::function<void(uint64_t)>& on_size) {
  JobStore::Record record = parts_.store.GetRecord(id);
  v1::Job& job = record.job;
  if (IsFinished(job)) return true;
  if (record.cancel_requested) cancellation.Cancel();
  const bool resumed = job.has_start_time();
  try {
    const auto published = FindPublished(record);
    v1::Report report = published ? *published : Attempt(record, cancellation, on_size);
    *job.mutable_report() = std::move(report);
  } catch (...) {
    const Error error = ToError(std::current_exception());
    if (error.kind() == ErrorKind::kCancelled && cancellation.suspended()) {
      Requeue(job);
      return false;
    }
    *job.mutable_failure() = rpc::ToFailure(error);
  }
  if (resumed && job.kind() == v1::Job::CONVERT) RemoveStaging(id);
  Finish(job);
  return true;
}

std::optional<v1::Report> JobRunner::FindPublished(const JobStore::Record& record) {
  if (!record.report) return std::nullopt;
  Work work(parts_, record.job.id());
  if (!WasPublished(work.conversion, *record.report, work.request_files.files()))
    return std::nullopt;
  return Present(work.request_files, *record.report);
}

v1::Report JobRunner::Attempt(JobStore::Record& record, Cancellation& cancellation,
                              const std::function<void(uint64_t)>& on_size) {
  v1::Job& job = record.job;
  cancellation.Check();
  if (job.attempts() >= kMaxAttempts) {
    Fail(ErrorKind::kInternal,
         "the daemon died during each of this job's {} attempts; see its log and its memory limit",
         kMaxAttempts);
  }
  const MemoryQuota::Reservation reservation(request_memory_, record.request_bytes, cancellation);
  Work work(parts_, job.id());
  Start(job);

  const auto on_progress = [&](const v1::Progress& progress) {
    work.request_files.ReserveFor(progress);
    on_size(progress.total_bytes());
    v1::Job news = job;
    *news.mutable_progress() = progress;
    parts_.notifier.Announce(std::move(news));
  };
  const JobContext context{
      .runtime = parts_.runtime,
      .files = work.request_files.files(),
      .cancellation = cancellation,
      .on_progress = on_progress,
      .resume_key = job.id(),
      .before_publish =
          [&](const v1::Report& report) { parts_.store.NoteReport(job.id(), report); },
      .announces_disk_use = work.request_files.output_is_download(),
  };
  const auto run = job.kind() == v1::Job::VERIFY ? Verify : Convert;
  v1::Report report =
      PresentErrors(work.request_files, [&] { return run(work.conversion, context); });
  work.request_files.ReleaseScratch();
  return Present(work.request_files, std::move(report));
}

void JobRunner::RemoveStaging(const std::string& id) {
  try {
    const Work work(parts_, id);
    RemoveAbandonedStaging(work.conversion, work.request_files.files());
  } catch (const Error& error) {
    Log(Level::kWarning, "staging not removed", {{"job", id}, {"error", error.what()}});
  }
}

void JobRunner::Start(v1::Job& job) {
  job.set_state(v1::Job::RUNNING);
  job.set_attempts(job.attempts() + 1);
  *job.mutable_start_time() = Now();
  parts_.store.Update(job);
  parts_.notifier.Announce(job);
  Log(Level::kInfo, "job started", {{"job", job.id()}, {"attempt", uint64_t{job.attempts()}}});
}

void JobRunner::Requeue(v1::Job& job) {
  if (job.state() != v1::Job::RUNNING) return;
  job.set_state(v1::Job::QUEUED);
  job.set_attempts(job.attempts() - 1);
  parts_.store.Update(job);
  parts_.notifier.Announce(job);
  Log(Level::kInfo, "job requeued", {{"job", job.id()}});
}

void JobRunner::Finish(v1::Job& job) {
  job.set_state(FinalState(job));
  *job.mutable_finish_time() = Now();
  if (const auto download = parts_.transfers.Find(DownloadName(job.id()))) {
    download->unwanted = !job.has_report();
  }
  parts_.store.Update(job);
  parts_.metrics.CountFinished(job);
  if (job.has_report()) {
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
  parts_.notifier.Announce(job);
}

}  // namespace pdconv::server
