#include "server/jobs/job_intake.h"

#include <algorithm>
#include <climits>

#include "common/base/random_id.h"
#include "common/job/jobs.h"
#include "proto/rpc/errors.h"
#include "server/jobs/job_messages.h"
#include "server/support/log.h"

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
    request_files.WithCallerPathsInErrors([&] { check(work, request_files.files()); });
  } catch (const Error& error) {
    // A gRPC status cannot hold a long message. Such a job is accepted, so that it can fail with
    // the whole message in its record.
    if (std::string_view(error.what()).size() <= rpc::kMaxStatusBytes) throw;
  }
}

bool LooksLarge(const FileSystem& files, const std::string& input) {
  const FileStatus status = files.Status(input).value_or(FileStatus());
  if (status.kind != FileKind::kFolder) return status.size > kSmallJobBytes;
  // A folder whose own size is this large holds thousands of names, too many to look at here.
  if (status.size > 64 * kKiB) return true;
  uint64_t bytes = 0;
  return std::ranges::any_of(files.List(input), [&](const std::string& name) {
    bytes += files.Status(JoinPath(input, name)).value_or(FileStatus()).size;
    return bytes > kSmallJobBytes;
  });
}

// Guesses the lane from the input's size, since a large job that starts in the small lane may have
// to be planned twice. An input that cannot be examined is left for its job to report.
Lane LaneBySize(const v1::Conversion& work, const RequestFiles& request_files) {
  // Listing a caller's offered files takes memory that is budgeted only while a job is planned, so
  // their total size is used here.
  if (request_files.files().StoreOf(work.input()) != nullptr) {
    return request_files.offered_bytes() > kSmallJobBytes ? Lane::kLarge : Lane::kSmall;
  }
  try {
    return LooksLarge(request_files.files().At(work.working_directory()), work.input())
               ? Lane::kLarge
               : Lane::kSmall;
  } catch (const Error&) {
    return Lane::kSmall;
  }
}

}  // namespace

JobIntake::JobIntake(const JobServices& services, Scheduler& scheduler)
    : services_(services), scheduler_(scheduler) {
  for (const std::string& id : services_.store.UnfinishedIds()) Restore(id);
}

v1::Job JobIntake::Submit(v1::SubmitJobRequest request) {
  v1::Job job = NewJob(request);
  const JobStore::PackedRequest packed(request);
  const auto find_first = [&] { return services_.store.FindRepeat(job.request_id(), packed); };
  if (const auto first = find_first()) return services_.notifier.WithProgress(*first);

  v1::Conversion& work = WorkOf(request);
  RequestFiles request_files(services_.roots, services_.transfers, job.id());
  request_files.Bind(work);
  CheckBeforeQueueing(job, work, request_files);

  const auto store = [&] { return services_.lifecycle.Accept(job, packed); };
  if (scheduler_.Add(job.id(), LaneBySize(work, request_files), request_files.transfers(), store)) {
    return job;
  }
  // A repeat of this request, with the same id, was stored while this one was being checked.
  return find_first().value();
}

v1::Job JobIntake::Cancel(const std::string& id) {
  if (!IsFinished(services_.store.Get(id))) {
    services_.store.RequestCancel(id);
    scheduler_.Cancel(id);
  }
  return services_.notifier.WithProgress(services_.store.Get(id));
}

void JobIntake::Restore(const std::string& id) {
  JobStore::Record record = services_.store.GetRecord(id);
  if (record.job.state() == v1::Job::RUNNING) services_.lifecycle.Recover(record.job);
  v1::SubmitJobRequest request = services_.store.GetRequest(id);
  RequestFiles request_files(services_.roots, services_.transfers, id);
  try {
    request_files.Bind(WorkOf(request));
  } catch (const Error& error) {
    Log(Level::kWarning, "job lost a transfer", {{"job", id}, {"error", error.what()}});
  }
  Lane lane = LaneBySize(WorkOf(request), request_files);
  if (record.job.attempts() + 1 == kMaxAttempts) lane = Lane::kLastAttempt;
  // Such a job will not run, and only its end has to be recorded, so it need not wait behind
  // others.
  if (record.cancel_requested || record.job.attempts() >= kMaxAttempts) lane = Lane::kSmall;
  scheduler_.Restore(id, lane, request_files.transfers());
}

}  // namespace pdconv::server
