#include "client/remote/remote_backend.h"

#include "client/remote/download.h"
#include "client/remote/job_control.h"
#include "client/remote/remote_request.h"
#include "common/base/random_id.h"

namespace pdconv::client {

void RemoteBackend::Inspect(const v1::Inspection& inspection, const ListingSink& sink) {
  RemoteRequest remote(session_, daemon_);
  daemon_.Inspect(remote.Prepare(inspection), sink);
  remote.ReleaseUploads();
}

void RemoteBackend::DryRun(const v1::Conversion& conversion, const ListingSink& sink) {
  if (session_.options.download && !conversion.emit_map().empty()) {
    Fail(ErrorKind::kUsage, "a dry run downloads nothing; leave out --dry-run or --emit-map");
  }
  // The uploads are not released, because the real conversion is likely to follow.
  daemon_.DryRun(RemoteRequest(session_, daemon_).Prepare(conversion), sink);
}

v1::Report RemoteBackend::Convert(const v1::Conversion& conversion) {
  RemoteRequest remote(session_, daemon_);
  v1::SubmitJobRequest request;
  *request.mutable_convert() = remote.Prepare(conversion);
  const v1::Job job = Run(request);
  v1::Report report = ReportOf(job);
  remote.ReleaseUploads();
  session_.progress.Finish("converted", report);
  report.set_input(conversion.input());
  report.set_output(conversion.output());
  if (session_.options.download) Download(job, conversion, daemon_, session_.progress);
  return report;
}

v1::Report RemoteBackend::Verify(const v1::Conversion& conversion) {
  RemoteRequest remote(session_, daemon_);
  v1::SubmitJobRequest request;
  *request.mutable_verify() = remote.PrepareVerification(conversion);
  v1::Report report = ReportOf(Run(request));
  remote.ReleaseUploads();
  session_.progress.Finish("compared", report);
  report.set_input(conversion.input());
  report.set_output(conversion.output());
  return report;
}

v1::Job RemoteBackend::Detach(const v1::Conversion& conversion) {
  RemoteRequest remote(session_, daemon_);
  v1::SubmitJobRequest request;
  *request.mutable_convert() = remote.Prepare(conversion);
  v1::Job job = Submit(std::move(request));
  remote.ReleaseUploads();
  return job;
}

v1::Job RemoteBackend::Submit(v1::SubmitJobRequest request) {
  daemon_.CheckNotStopped();
  request.set_request_id(RandomId());
  v1::Job job;
  try {
    daemon_.RetryWhileAway([&] { job = daemon_.SubmitJob(request); });
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled) throw;
    Fail(ErrorKind::kRetry,
         "stopped while the daemon was away; it may have accepted the job, so see: pdconv jobs "
         "list");
  }
  return job;
}

v1::Job RemoteBackend::Run(const v1::SubmitJobRequest& request) {
  const std::string job_id = Submit(request).id();
  try {
    return FollowJob(daemon_, job_id, session_.progress);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled) throw;
    return StopJob(session_, job_id);
  }
}

}  // namespace pdconv::client
