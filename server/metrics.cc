#include "server/metrics.h"

#include <google/protobuf/util/time_util.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "server/support/log.h"

namespace pdconv::server {
namespace {

prometheus::Labels StateLabel(v1::Job::State state) {
  return {{"state", boost::to_lower_copy(v1::Job::State_Name(state))}};
}

double SecondsBetween(const google::protobuf::Timestamp& from,
                      const google::protobuf::Timestamp& to) {
  using google::protobuf::util::TimeUtil;
  return static_cast<double>(TimeUtil::DurationToMicroseconds(to - from)) / 1e6;
}

}  // namespace

class Metrics::Figures : public prometheus::Collectable {
  using Counters = prometheus::Family<prometheus::Counter>;

  Counters& AddCounters(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name("pdconv_" + name).Help(help).Register(registry_);
  }

  prometheus::Histogram& AddDurations(const std::string& name, const std::string& help) {
    return prometheus::BuildHistogram()
        .Name("pdconv_" + name)
        .Help(help)
        .Register(registry_)
        .Add({}, prometheus::Histogram::BucketBoundaries{0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30,
                                                         100, 300, 1000, 3000});
  }

  prometheus::Registry registry_;

 public:
  std::vector<prometheus::MetricFamily> Collect() const override {
    prometheus::Registry now;
    const auto gauge = [&](const std::string& name, const std::string& help, uint64_t value,
                           const prometheus::Labels& labels = {}) {
      auto& family = prometheus::BuildGauge().Name("pdconv_" + name).Help(help).Register(now);
      family.Add(labels).Set(static_cast<double>(value));
    };
    const v1::Info seen = info();
    gauge("jobs", "Unfinished jobs", seen.queued_jobs(), StateLabel(v1::Job::QUEUED));
    gauge("jobs", "Unfinished jobs", seen.running_jobs(), StateLabel(v1::Job::RUNNING));
    gauge("memory_limit_bytes", "The --memory setting", seen.memory_bytes());
    gauge("memory_in_use_bytes", "Held by plans and buffers", seen.memory_in_use_bytes());
    gauge("transfer_quota_bytes", "The --transfer-quota setting", seen.transfer_quota_bytes());
    gauge("transfer_in_use_bytes", "Held by uploads and downloads", seen.transfer_in_use_bytes());

    auto families = now.Collect();
    std::ranges::move(registry_.Collect(), std::back_inserter(families));
    return families;
  }

  std::function<v1::Info()> info;
  Counters& finished = AddCounters("jobs_finished_total", "Jobs by final state");
  Counters& refused = AddCounters("calls_refused_total", "Failed calls by gRPC status code");
  prometheus::Counter& written = AddCounters("output_bytes_total", "Published output").Add({});
  prometheus::Counter& uploaded = AddCounters("uploaded_bytes_total", "Received").Add({});
  prometheus::Counter& downloaded = AddCounters("downloaded_bytes_total", "Sent").Add({});
  prometheus::Histogram& waits = AddDurations("job_wait_seconds", "From acceptance to last start");
  prometheus::Histogram& runs = AddDurations("job_run_seconds", "From last start to finish");
};

Metrics::Metrics() : figures_(std::make_shared<Figures>()) {
  // The counters exist from the start, since Prometheus sees no increase in one that first appears
  // with a value above zero.
  for (const auto state : {v1::Job::SUCCEEDED, v1::Job::FAILED, v1::Job::CANCELLED}) {
    figures_->finished.Add(StateLabel(state));
  }
}

Metrics::~Metrics() = default;

std::shared_ptr<void> Metrics::Serve(const std::string& address, std::function<v1::Info()> info) {
  figures_->info = std::move(info);
  std::shared_ptr<prometheus::Exposer> exposer;
  try {
    exposer = std::make_shared<prometheus::Exposer>(address, /*num_threads=*/1);
  } catch (const std::runtime_error&) {
    Fail(ErrorKind::kRetry, "cannot serve metrics on {}; give --metrics a free IP:PORT",
         Quote(address));
  }
  exposer->RegisterCollectable(figures_);
  Log(Level::kInfo, "metrics", {{"port", static_cast<uint64_t>(exposer->GetListeningPorts()[0])}});
  return exposer;
}

void Metrics::CountFinished(const v1::Job& job) {
  figures_->finished.Add(StateLabel(job.state())).Increment();
  if (job.kind() == v1::Job::CONVERT && !job.report().skipped()) {
    figures_->written.Increment(static_cast<double>(job.report().output_bytes()));
  }
  if (!job.has_start_time()) return;
  figures_->waits.Observe(SecondsBetween(job.create_time(), job.start_time()));
  figures_->runs.Observe(SecondsBetween(job.start_time(), job.finish_time()));
}

void Metrics::CountUploaded(uint64_t bytes) {
  figures_->uploaded.Increment(static_cast<double>(bytes));
}

void Metrics::CountDownloaded(uint64_t bytes) {
  figures_->downloaded.Increment(static_cast<double>(bytes));
}

void Metrics::CountRefused(int code) {
  figures_->refused.Add({{"code", std::to_string(code)}}).Increment();
}

}  // namespace pdconv::server
