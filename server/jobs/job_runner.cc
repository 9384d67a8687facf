#include "server/jobs/job_runner.h"

#include "common/job/jobs.h"
#include "proto/rpc/errors.h"
#include "server/jobs/job_messages.h"
#include "server/support/log.h"
#include "server/transfers/download.h"
#include "server/transfers/request_files.h"

namespace pdconv::server {

struct JobRunner::BoundRequest {
  BoundRequest(const JobServices& services, const std::string& id)
      : request(services.store.GetRequest(id)),
        conversion(WorkOf(request)),
        request_files(services.roots, services.transfers, id) {
    request_files.Bind(conversion);
  }

  v1::SubmitJobRequest request;
  v1::Conversion& conversion;
  RequestFiles request_files;
};

JobRunner::JobRunner(const JobServices& services, uint64_t request_memory)
    : services_(services), request_memory_(request_memory) {}

bool JobRunner::Run(const std::string& id, Cancellation& cancellation,
                    const AdmitToLane& admit_to_lane) {
  JobStore::Record record = services_.store.GetRecord(id);
  v1::Job& job = record.job;
  if (IsFinished(job)) return true;
  if (job.state() == v1::Job::RUNNING) services_.lifecycle.Recover(job);
  if (record.cancel_requested) cancellation.Cancel();
  const bool resumed = job.has_start_time();
  try {
    const auto published = FindPublished(record);
    v1::Report report = published ? *published : Attempt(record, cancellation, admit_to_lane);
    *job.mutable_report() = std::move(report);
  } catch (...) {
    const Error error = ToError(std::current_exception());
    if (error.kind() == ErrorKind::kCancelled && cancellation.suspended()) {
      if (job.state() == v1::Job::RUNNING) services_.lifecycle.Requeue(job);
      return false;
    }
    *job.mutable_failure() = rpc::ToFailure(error);
  }
  if (resumed && job.kind() == v1::Job::CONVERT) RemoveStaging(id);
  if (const auto download = services_.transfers.Find(DownloadName(id))) {
    download->unwanted = !job.has_report();
  }
  services_.lifecycle.Finish(job);
  return true;
}

std::optional<v1::Report> JobRunner::FindPublished(const JobStore::Record& record) {
  if (!record.report) return std::nullopt;
  BoundRequest work(services_, record.job.id());
  if (!WasPublished(work.conversion, *record.report, work.request_files.files()))
    return std::nullopt;
  return work.request_files.WithCallerPaths(*record.report);
}

v1::Report JobRunner::Attempt(JobStore::Record& record, Cancellation& cancellation,
                              const AdmitToLane& admit_to_lane) {
  v1::Job& job = record.job;
  cancellation.Check();
  if (job.attempts() >= kMaxAttempts) {
    Fail(ErrorKind::kInternal,
         "the daemon died during each of this job's {} attempts; see its log and its memory limit",
         kMaxAttempts);
  }
  const MemoryQuota::Reservation reservation(request_memory_, record.request_bytes, cancellation);
  BoundRequest work(services_, job.id());
  services_.lifecycle.Start(job);

  const JobContext context{
      .runtime = services_.runtime,
      .files = work.request_files.files(),
      .cancellation = cancellation,
      .on_inputs_known =
          [&](const std::vector<std::string>& paths) {
            work.request_files.RecordInputs(work.conversion, paths);
          },
      .admit =
          [&](const JobCost& cost) {
            work.request_files.ReserveDownload(cost);
            admit_to_lane(cost);
          },
      .needs_admission_for_disk = work.request_files.output_is_download(),
      .on_progress =
          [&](const v1::Progress& progress) {
            v1::Job update = job;
            *update.mutable_progress() = progress;
            services_.notifier.Announce(std::move(update));
          },
      .resume_key = job.id(),
      .before_publish =
          [&](const v1::Report& report) { services_.store.NoteReport(job.id(), report); },
  };
  const auto run = job.kind() == v1::Job::VERIFY ? Verify : Convert;
  v1::Report report =
      work.request_files.WithCallerPathsInErrors([&] { return run(work.conversion, context); });
  work.request_files.ReleaseScratch();
  return work.request_files.WithCallerPaths(std::move(report));
}

void JobRunner::RemoveStaging(const std::string& id) {
  try {
    const BoundRequest work(services_, id);
    RemoveAbandonedStaging(work.conversion, work.request_files.files());
  } catch (const Error& error) {
    Log(Level::kWarning, "staging not removed", {{"job", id}, {"error", error.what()}});
  }
}

}  // namespace pdconv::server
