#include "client/remote/daemon.h"

#include <grpcpp/client_context.h>

#include <format>

#include "client/remote/connect.h"
#include "client/terminal/output.h"
#include "common/base/text.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "pdconv/v1/converter.grpc.pb.h"
#include "proto/rpc/conventions.h"
#include "proto/rpc/errors.h"

namespace pdconv::client {
namespace {

using Stub = v1::Converter::Stub;
using std::chrono::seconds;

// The daemon answers a greeting from memory; other calls may wait for its disk.
constexpr seconds kGreetingTimeout{10};
constexpr seconds kCallTimeout{60};
constexpr std::chrono::milliseconds kReconnectPause{200};

class DaemonBusy : public DaemonAway {
 public:
  using DaemonAway::DaemonAway;
};

v1::JobRequest RequestFor(const std::string& job_id) {
  v1::JobRequest request;
  request.set_job_id(job_id);
  return request;
}

}  // namespace

// One connection to the daemon, with a method for each shape of call.
class Daemon::Channel {
 public:
  explicit Channel(const Daemon& daemon)
      : daemon_(daemon),
        token_(rpc::LoadToken(daemon.session_.options.server.token_file)),
        connection_(Connect(daemon.address_, daemon.session_.options.server)),
        stub_(connection_) {}

  bool has_answered() const { return has_answered_; }

  template <typename Service = Stub, typename Request, typename Response>
  Response Ask(grpc::Status (Service::*method)(grpc::ClientContext*, const Request&, Response*),
               const Request& request, seconds timeout = kCallTimeout) {
    grpc::ClientContext context;
    Authorize(context);
    context.set_deadline(std::chrono::system_clock::now() + timeout);
    Response response;
    Check((Service(connection_).*method)(&context, request, &response));
    has_answered_ = true;
    return response;
  }

  template <typename Method, typename Request>
  void Tell(Method method, const Request& request) try {
    Ask(method, request);
  } catch (const Error&) {
    return;
  }

  template <typename Request, typename Response, typename OnResponse>
  void Read(std::unique_ptr<grpc::ClientReader<Response>> (Stub::*method)(grpc::ClientContext*,
                                                                          const Request&),
            const Request& request, const OnResponse& on_response) {
    grpc::ClientContext context;
    Authorize(context);
    const std::stop_callback cancel(daemon_.stop_, [&] { context.TryCancel(); });
    const auto reader = (stub_.*method)(&context, request);
    for (Response response; reader->Read(&response);) {
      has_answered_ = true;
      on_response(response);
    }
    CheckStream(reader->Finish());
  }

  v1::Upload WriteUpload(const std::function<void(const WriteChunk&)>& send) {
    grpc::ClientContext context;
    Authorize(context);
    const std::stop_callback cancel(daemon_.stop_, [&] { context.TryCancel(); });
    v1::Upload upload;
    const auto writer = stub_.WriteUpload(&context, &upload);
    send([&](const v1::WriteUploadRequest& request) { return writer->Write(request); });
    writer->WritesDone();
    const grpc::Status status = writer->Finish();
    // Both are worth another try. After a break the daemon may still hold the old stream open, and
    // a chunk may have been damaged on the way.
    if (status.error_code() == grpc::ABORTED || status.error_code() == grpc::DATA_LOSS) {
      has_answered_ = false;
      throw DaemonAway("the upload was interrupted: " + status.error_message());
    }
    CheckStream(status);
    return upload;
  }

  OfferOutcome OfferFiles(const v1::Offer& offer, const Answerer& answer) {
    grpc::ClientContext context;
    Authorize(context);
    const std::stop_callback cancel(daemon_.stop_, [&] { context.TryCancel(); });
    const auto stream = stub_.OfferFiles(&context);
    v1::OfferRequest request;
    *request.mutable_offer() = offer;
    // A write fails once the daemon has ended the call. The reason is then still to be read.
    bool is_open = stream->Write(request);
    OfferOutcome outcome;
    for (v1::OfferResponse response; stream->Read(&response);) {
      has_answered_ = true;
      if (response.has_failure()) throw rpc::FromFailure(response.failure());
      if (response.has_result()) outcome.result = response.result();
      outcome.inputs.append_range(response.inputs().inputs());
      for (const v1::FileQuestion& question : response.questions().questions()) {
        for (v1::FileAnswer&& part : answer(question)) {
          *request.mutable_answer() = std::move(part);
          is_open = is_open && stream->Write(request);
        }
      }
    }
    CheckStream(stream->Finish());
    return outcome;
  }

 private:
  void Authorize(grpc::ClientContext& context) const {
    if (!token_.empty()) context.AddMetadata(rpc::kTokenKey, rpc::kTokenScheme + token_);
  }

  void CheckStream(const grpc::Status& status) const {
    if (!status.ok()) daemon_.CheckNotStopped();
    Check(status);
  }

  void Check(const grpc::Status& status) const {
    switch (status.error_code()) {
      case grpc::OK:
        return;
      case grpc::UNIMPLEMENTED:
        Refuse("the daemon at {} is older than this pdconv; upgrade it", Quote(daemon_.address_));
      // This end did not cancel the call, so the daemon did, most likely because it is stopping.
      case grpc::CANCELLED:
      case grpc::DEADLINE_EXCEEDED:
      case grpc::UNAVAILABLE:
        if (status.error_message().starts_with(rpc::kBusyText)) {
          throw DaemonBusy(Escape(status.error_message()));
        }
        throw DaemonAway(std::format(
            "cannot reach the daemon at {} ({}); check that pdconvd runs there{}",
            Quote(daemon_.address_), Escape(status.error_message()),
            daemon_.address_.starts_with("unix:") ? "" : ", with the same TLS settings"));
      default:
        throw rpc::FromStatus(status);
    }
  }

  const Daemon& daemon_;
  std::string token_;
  std::shared_ptr<grpc::ChannelInterface> connection_;
  Stub stub_;
  bool has_answered_ = false;
};

Daemon::Daemon(Session& session, std::stop_token stop)
    : session_(session), stop_(std::move(stop)), address_(session.options.server.address) {
  if (address_.empty()) address_ = rpc::DefaultAddress();
  channel_ = std::make_unique<Channel>(*this);
}

Daemon::~Daemon() = default;

void Daemon::RetryWhileAway(const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  const std::chrono::duration<double> patience(session_.options.server.reconnect_seconds);
  for (std::optional<Clock::time_point> lost;;) {
    try {
      if (!has_answered_) channel_->Ask(&Stub::GetInfo, v1::GetInfoRequest(), kGreetingTimeout);
      has_answered_ = true;
      return work();
    } catch (const DaemonAway& away) {
      const bool is_busy = dynamic_cast<const DaemonBusy*>(&away) != nullptr;
      // A busy daemon still answers small calls. That must not restart the time for giving up.
      const bool is_new_outage = !lost || (channel_->has_answered() && !is_busy);
      if (is_new_outage) lost = Clock::now();
      // A channel that has failed waits longer before each attempt, but a new one tries at once.
      channel_ = std::make_unique<Channel>(*this);
      if (!has_answered_ || Clock::now() - *lost >= patience) throw;
      if (is_new_outage) {
        session_.progress.Clear();
        Say(std::format("{}; trying again for up to {} s",
                        is_busy ? rpc::kBusyText : "lost the daemon", patience.count()));
      }
    }
    Sleep(kReconnectPause, stop_);
    CheckNotStopped();
  }
}

bool Daemon::IsServing() {
  namespace health = grpc::health::v1;
  return channel_->Ask(&health::Health::Stub::Check, health::HealthCheckRequest(), kGreetingTimeout)
             .status() == health::HealthCheckResponse::SERVING;
}

v1::Job Daemon::SubmitJob(const v1::SubmitJobRequest& request) {
  return channel_->Ask(&Stub::SubmitJob, request);
}

v1::Job Daemon::GetJob(const std::string& job_id) {
  return channel_->Ask(&Stub::GetJob, RequestFor(job_id));
}

v1::Job Daemon::CancelJob(const std::string& job_id) {
  return channel_->Ask(&Stub::CancelJob, RequestFor(job_id));
}

v1::ListJobsResponse Daemon::ListJobs(const v1::ListJobsRequest& request) {
  return channel_->Ask(&Stub::ListJobs, request);
}

void Daemon::WatchJob(const std::string& job_id,
                      const std::function<void(const v1::Job&)>& on_change) {
  channel_->Read(&Stub::WatchJob, RequestFor(job_id), on_change);
}

template <typename Method, typename Request>
void Daemon::ReadListing(Method method, const Request& request, const ListingSink& sink) {
  bool has_begun = false;
  RetryWhileAway([&] {
    try {
      channel_->Read(method, request, [&](const v1::ListingResponse& response) {
        if (response.has_failure()) throw rpc::FromFailure(response.failure());
        has_begun = true;
        sink(response.listing());
      });
    } catch (const DaemonAway& away) {
      if (has_begun) Fail(ErrorKind::kRetry, "the listing broke off: {}", away.what());
      throw;
    }
  });
}

void Daemon::Inspect(const v1::Inspection& inspection, const ListingSink& sink) {
  ReadListing(&Stub::Inspect, inspection, sink);
}

void Daemon::DryRun(const v1::Conversion& conversion, const ListingSink& sink) {
  ReadListing(&Stub::DryRun, conversion, sink);
}

v1::ListRecipesResponse Daemon::ListRecipes() {
  return channel_->Ask(&Stub::ListRecipes, v1::ListRecipesRequest());
}

v1::Recipe Daemon::GetRecipe(const std::string& name) {
  v1::GetRecipeRequest request;
  request.set_name(name);
  return channel_->Ask(&Stub::GetRecipe, request);
}

Daemon::OfferOutcome Daemon::OfferFiles(const v1::Offer& offer, const Answerer& answer) {
  return channel_->OfferFiles(offer, answer);
}

v1::Upload Daemon::StartUpload(const v1::StartUploadRequest& request) {
  return channel_->Ask(&Stub::StartUpload, request);
}

v1::Upload Daemon::WriteUpload(const std::function<void(const WriteChunk&)>& send) {
  return channel_->WriteUpload(send);
}

void Daemon::DeleteUpload(const std::string& upload_id) {
  v1::DeleteUploadRequest request;
  request.set_upload_id(upload_id);
  channel_->Tell(&Stub::DeleteUpload, request);
}

void Daemon::Download(const v1::DownloadRequest& request,
                      const std::function<void(const v1::DownloadResponse&)>& on_piece) {
  channel_->Read(&Stub::Download, request, on_piece);
}

v1::JobInputs Daemon::ListJobInputs(const std::string& job_id) {
  v1::JobInputs all;
  channel_->Read(&Stub::ListJobInputs, RequestFor(job_id),
                 [&](const v1::JobInputs& some) { all.MergeFrom(some); });
  return all;
}

void Daemon::DeleteDownload(const std::string& job_id) {
  channel_->Tell(&Stub::DeleteDownload, RequestFor(job_id));
}

}  // namespace pdconv::client
