#include "server/jobs/job_intake.h"

#include <algorithm>
#include <climits>

#include "common/base/random_id.h"
#include "common/job/jobs.h"
#include "proto/rpc/errors.h"
#include "server/jobs/job_messages.h"
#include "server/support/log.h"
#include "server/transfers/presenting.h"

namespace pdconv::server {
namespace {

constexpr size_t kMaxRequestIdBytes = 128;

v1::Job NewJob(v1::SubmitJobRequest& request) {
  if (request.work_case() == v1::SubmitJobRequest::WORK_NOT_SET) {
    Fail(ErrorKind::kUsage, "a job needs `convert` or `verify`");
  }
  if (request.request_id().size() > kMaxRequestIdBytes) {
    Fail(ErrorKind::kUsage, "a request id has at most {} bytes", kMaxRequestIdBytes);
  }
  const v1::Conversion& work = WorkOf(request);
  if (std::max(work.input().size(), work.output().size()) >= PATH_MAX) {
    Fail(ErrorKind::kUsage, "a path has at most {} bytes", PATH_MAX - 1);
  }
  v1::Job job;
  job.set_id(RandomId());
  job.set_kind(request.has_verify() ? v1::Job::VERIFY : v1::Job::CONVERT);
  job.set_state(v1::Job::QUEUED);
  job.set_request_id(request.request_id());
  job.set_input(work.input());
  job.set_output(work.output());
  *job.mutable_create_time() = Now();
  return job;
}

void CheckBeforeQueueing(const v1::Job& job, const v1::Conversion& work,
                         const RequestFiles& request_files) {
  try {
    const auto check = job.kind() == v1::Job::VERIFY ? CheckVerifyRequest : CheckRequest;
    PresentErrors(request_files, [&] { check(work, request_files.files()); });
  } catch (const Error& error) {
    // If a status cannot hold the message, the job runs, and fails with all of it.
    if (std::string_view(error.what()).size() <= rpc::kMaxStatusBytes) throw;
  }
}

bool LooksLarge(const FileSystem& files, const std::string& input) {
  const FileStatus status = files.Status(input).value_or(FileStatus());
  if (status.kind != FileKind::kFolder) return status.size > kSmallJobBytes;
  if (status.size > 64 * kKiB) return true;  // thousands of names: too many to look at here
  uint64_t bytes = 0;
  return std::ranges::any_of(files.List(input), [&](const std::string& name) {
    bytes += files.Status(JoinPath(input, name)).value_or(FileStatus()).size;
    return bytes > kSmallJobBytes;
  });
}

// A guess that saves planning a large job twice. If the input is at fault, its job will say so.
Lane LaneBySize(const v1::Conversion& work, const RequestFiles& request_files) {
  try {
    return LooksLarge(request_files.files().At(work.working_directory()), work.input())
               ? Lane::kLarge
               : Lane::kSmall;
  } catch (const Error&) {
    return Lane::kSmall;
  }
}

}  // namespace

JobIntake::JobIntake(const JobRunner::Parts& parts, Scheduler& scheduler)
    : parts_(parts), scheduler_(scheduler) {
  for (const std::string& id : parts_.store.UnfinishedIds()) Restore(id);
}

v1::Job JobIntake::Submit(v1::SubmitJobRequest request) {
  v1::Job job = NewJob(request);
  const JobStore::PackedRequest packed(request);
  const auto find_first = [&] { return parts_.store.FindRepeat(job.request_id(), packed); };
  if (const auto first = find_first()) return parts_.notifier.WithProgress(*first);

  v1::Conversion& work = WorkOf(request);
  RequestFiles request_files(parts_.roots, parts_.transfers, job.id());
  request_files.Bind(work);
  CheckBeforeQueueing(job, work, request_files);

  const auto store = [&] {
    if (!parts_.store.Add(job, packed)) return false;
    Log(Level::kInfo, "job accepted",
        {{"job", job.id()}, {"input", job.input()}, {"output", job.output()}});
    return true;
  };
  if (scheduler_.Admit(job.id(), LaneBySize(work, request_files), request_files.holds(), store))
    return job;
  return find_first().value();  // its twin got in first
}

v1::Job JobIntake::Cancel(const std::string& id) {
  if (!IsFinished(parts_.store.Get(id))) {
    parts_.store.RequestCancel(id);
    scheduler_.Cancel(id);
  }
  return parts_.notifier.WithProgress(parts_.store.Get(id));
}

void JobIntake::Restore(const std::string& id) {
  JobStore::Record record = parts_.store.GetRecord(id);
  if (record.job.state() == v1::Job::RUNNING) {
    record.job.set_state(v1::Job::QUEUED);
    parts_.store.Update(record.job);
  }
  v1::SubmitJobRequest request = parts_.store.GetRequest(id);
  RequestFiles request_files(parts_.roots, parts_.transfers, id);
  try {
    request_files.Bind(WorkOf(request));
  } catch (const Error& error) {
    Log(Level::kWarning, "job lost a transfer", {{"job", id}, {"error", error.what()}});
  }
  Lane lane = LaneBySize(WorkOf(request), request_files);
  if (record.job.attempts() + 1 == kMaxAttempts) lane = Lane::kLastAttempt;
  // These have only their end to record.
  if (record.cancel_requested || record.job.attempts() >= kMaxAttempts) lane = Lane::kSmall;
  scheduler_.Restore(id, lane, request_files.holds());
}

}  // namespace pdconv::server
