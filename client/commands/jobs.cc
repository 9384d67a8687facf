#include "client/remote/job_control.h"

#include <google/protobuf/util/time_util.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <format>

#include "client/commands/commands.h"
#include "client/remote/download.h"
#include "client/terminal/json.h"
#include "client/terminal/output.h"
#include "client/terminal/report.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/job/received_output.h"

namespace pdconv::client {
namespace {

constexpr int kJobsPerPage = 1000;

v1::Job::State ParseJobState(const std::string& text) {
  v1::Job::State state = v1::Job::STATE_UNSPECIFIED;
  v1::Job::State_Parse(boost::to_upper_copy(text), &state);
  if (state == v1::Job::STATE_UNSPECIFIED) {
    Fail(ErrorKind::kUsage,
         "{} is not a state; choose queued, running, succeeded, failed or cancelled", Quote(text));
  }
  return state;
}

std::string FormatJobState(const v1::Job& job) {
  return boost::to_lower_copy(v1::Job::State_Name(job.state()));
}

std::string FormatJobKind(const v1::Job& job) {
  return boost::to_lower_copy(v1::Job::Kind_Name(job.kind()));
}

std::string FormatTime(google::protobuf::Timestamp time) {
  time.clear_nanos();
  return google::protobuf::util::TimeUtil::ToString(time);
}

std::string FormatJobRow(const v1::Job& job) {
  return std::format("{}  {:9}  {}  {} {} -> {}\n", Escape(job.id()), FormatJobState(job),
                     FormatTime(job.create_time()), FormatJobKind(job), Quote(job.input()),
                     Quote(job.output()));
}

std::string FormatJob(const v1::Job& job) {
  std::string text;
  const auto add = [&](std::string_view label, const std::string& value) {
    text += std::format("{:10}{}\n", label, value);
  };
  add("id", Escape(job.id()));
  add("kind", FormatJobKind(job));
  add("state", FormatJobState(job));
  add("input", Escape(job.input()));
  add("output", Escape(job.output()));
  add("attempts", std::to_string(job.attempts()));
  add("created", FormatTime(job.create_time()));
  if (job.has_start_time()) add("started", FormatTime(job.start_time()));
  if (job.has_finish_time()) add("finished", FormatTime(job.finish_time()));
  if (job.state() == v1::Job::RUNNING) {
    const v1::Progress& now = job.progress();
    add("progress", std::format("{}, {} of {}", PhaseName(now.phase()),
                                FormatSize(now.done_bytes()), FormatSize(now.total_bytes())));
  }
  if (job.has_failure()) add("error", EscapeLines(job.failure().message()));
  return text;
}

// Returns the exit code that the job would have had without --detach.
int PrintJobReport(const v1::Job& job, const v1::Report& report, bool json) {
  if (job.kind() == v1::Job::VERIFY) return PrintVerification(report, json);
  PrintConversion(report, json);
  return 0;
}

}  // namespace

int RunJobsList(Session& session) {
  const Options& options = session.options;
  v1::ListJobsRequest request;
  for (const std::string& state : options.job_states) request.add_states(ParseJobState(state));
  Daemon daemon(session, session.signals.any);
  std::optional<JsonListWriter> json;
  int left = options.job_limit == 0 ? std::numeric_limits<int>::max() : options.job_limit;
  do {
    daemon.CheckNotStopped();
    request.set_page_size(std::min(left, kJobsPerPage));
    v1::ListJobsResponse page;
    daemon.RetryWhileAway([&] { page = daemon.ListJobs(request); });
    if (options.json && !json) json.emplace("{}", "jobs", Print);
    for (const v1::Job& job : page.jobs()) json ? json->Add(ToJson(job)) : Print(FormatJobRow(job));
    left -= page.jobs_size();
    request.set_page_token(page.next_page_token());
  } while (left > 0 && !request.page_token().empty());
  if (json) json->Finish();
  FlushResults();
  if (!request.page_token().empty()) Say("there are older jobs; --limit 0 lists them all");
  return 0;
}

int RunJobsShow(Session& session) {
  const v1::Job job = Daemon(session, session.signals.any).GetJob(session.options.job_id);
  Print(session.options.json ? ToJson(job) + "\n" : FormatJob(job));
  if (job.has_report() && !session.options.json) PrintJobReport(job, job.report(), false);
  return 0;
}

int RunJobsWait(Session& session) {
  const Options& options = session.options;
  const bool downloads = !options.conversion.output().empty();
  if (downloads) CheckCanReceive(options.conversion);
  Daemon daemon(session, session.signals.any);
  v1::Job job;
  try {
    job = FollowJob(daemon, options.job_id, session.progress);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kCancelled) throw;
    Fail(ErrorKind::kCancelled, "stopped waiting; the job goes on, unless: pdconv jobs cancel {}",
         ShellWord(options.job_id));
  }
  v1::Report report = ReportOf(job);
  if (downloads) {
    Download(job, options.conversion, daemon, session.progress);
    report.set_output(options.conversion.output());
  }
  return PrintJobReport(job, report, options.json);
}

int RunJobsCancel(Session& session) {
  const v1::Job job = StopJob(session, session.options.job_id);
  if (job.state() != v1::Job::CANCELLED) {
    Say(std::format("too late to cancel: the job has {}", FormatJobState(job)));
  }
  Print((session.options.json ? ToJson(job) : FormatJobState(job)) + "\n");
  return 0;
}

}  // namespace pdconv::client
