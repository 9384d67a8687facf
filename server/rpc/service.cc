#include "server/rpc/service.h"

#include <ranges>

#include "common/base/random_id.h"
#include "common/job/jobs.h"
#include "pdconv/v1/converter.grpc.pb.h"
#include "proto/rpc/conventions.h"
#include "server/jobs/job_messages.h"
#include "server/rpc/job_stream.h"
#include "server/transfers/download.h"
#include "server/transfers/offer.h"
#include "server/transfers/request_files.h"
#include "server/transfers/upload.h"

namespace pdconv::server {
namespace {

using grpc::ServerContext;
using grpc::Status;

constexpr uint64_t kPieceMemory = kMessageCopies * kMiB;
constexpr uint64_t kTransferMemory = kMessageCopies * rpc::kMaxChunkBytes;
constexpr uint64_t kListedFileMemory = 256;
// This many paths of the greatest length make 1 MiB.
constexpr int kPathsPerMessage = 256;

// SubmitJob and DryRun can carry large recipes. They are handled as streams, which looks the same
// to a caller, so that the daemon reads a request only once the caller is authenticated and there
// is memory for it.
using ServiceBase =
    v1::Converter::WithStreamedUnaryMethod_SubmitJob<v1::Converter::WithSplitStreamingMethod_DryRun<
        v1::Converter::WithCallbackMethod_WatchJob<v1::Converter::Service>>>;

template <typename Stream, typename Message>
void Send(CallTracker::Call& call, Stream& stream, const Message& message) {
  if (call.Await([&] { return stream.Write(message); })) return;
  Fail(ErrorKind::kCancelled, "the caller has left");
}

// Runs `work`. If it fails, the whole error is sent in a last message, since a status is too short.
template <typename Response, typename Stream, typename Work>
void SendAnyFailure(CallTracker::Call& call, Stream& stream, const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kCancelled) throw;
    Response response;
    *response.mutable_failure() = rpc::ToFailure(error);
    Send(call, stream, response);
    throw;
  }
}

class GrpcOfferStream final : public OfferStream {
 public:
  using Stream = grpc::ServerReaderWriter<v1::OfferResponse, v1::OfferRequest>;

  GrpcOfferStream(CallTracker::Call& call, Stream& stream, Metrics& metrics)
      : call_(call), stream_(stream), metrics_(metrics) {}

  void Send(const v1::OfferResponse& response) override { server::Send(call_, stream_, response); }

  v1::OfferRequest Receive() override {
    v1::OfferRequest request;
    if (!call_.Await([&] { return stream_.Read(&request); })) {
      Fail(ErrorKind::kCancelled, "the caller has left a question unanswered");
    }
    metrics_.CountUploaded(request.answer().data().size());
    return request;
  }

 private:
  CallTracker::Call& call_;
  Stream& stream_;
  Metrics& metrics_;
};

class ConverterService final : public ServiceBase {
 public:
  ConverterService(const JobServices& services, JobIntake& intake, CallTracker& tracker,
                   const MemoryShares& shares, std::function<v1::Info()> info)
      : services_(services),
        intake_(intake),
        tracker_(tracker),
        info_(std::move(info)),
        shares_(shares),
        requests_(shares.requests),
        transfers_(shares.transfers),
        listings_(shares.listings) {}

  Status StreamedSubmitJob(
      ServerContext* context,
      grpc::ServerUnaryStreamer<v1::SubmitJobRequest, v1::Job>* stream) override {
    return Handle(context, [&] {
      CallTracker::Call call(tracker_, *context, /*is_stream=*/false);
      v1::SubmitJobRequest request;
      const auto reservation = ReadRequest(call, *stream, request);
      const v1::Job job = intake_.Submit(std::move(request));
      stream->WriteLast(job, {});
    });
  }

  Status GetJob(ServerContext* context, const v1::JobRequest* request, v1::Job* job) override {
    return Handle(context, [&] {
      *job = services_.notifier.WithProgress(services_.store.Get(request->job_id()));
    });
  }

  grpc::ServerWriteReactor<v1::Job>* WatchJob(grpc::CallbackServerContext* context,
                                              const v1::JobRequest* request) override {
    const Status admitted = Handle(context, [&] {
      if (tracker_.closed()) throw Stopping();
      if (watchers_ >= shares_.max_watchers) throw TooBusy();
    });
    if (!admitted.ok()) return JobStream::Refused(admitted);
    return JobStream::Open(services_.notifier, request->job_id(), watchers_);
  }

  Status CancelJob(ServerContext* context, const v1::JobRequest* request, v1::Job* job) override {
    return Handle(context, [&] { *job = intake_.Cancel(request->job_id()); });
  }

  Status ListJobs(ServerContext* context, const v1::ListJobsRequest* request,
                  v1::ListJobsResponse* page) override {
    return Handle(context, [&] {
      CallTracker::Call call(tracker_, *context, /*is_stream=*/false);
      const MemoryQuota::Reservation reservation(listings_, kPieceMemory, call.cancellation());
      *page = services_.store.List(*request);
      for (v1::Job& job : *page->mutable_jobs())
        job = services_.notifier.WithProgress(std::move(job));
    });
  }

  Status Inspect(ServerContext* context, const v1::Inspection* request,
                 grpc::ServerWriter<v1::ListingResponse>* stream) override {
    return Handle(context, [&] {
      CallTracker::Call call(tracker_, *context, /*is_stream=*/true);
      v1::Inspection inspection = *request;
      SendListing(call, *stream, inspection, pdconv::Inspect);
    });
  }

  Status StreamedDryRun(
      ServerContext* context,
      grpc::ServerSplitStreamer<v1::Conversion, v1::ListingResponse>* stream) override {
    return Handle(context, [&] {
      CallTracker::Call call(tracker_, *context, /*is_stream=*/true);
      v1::Conversion conversion;
      const auto reservation = ReadRequest(call, *stream, conversion);
      SendListing(call, *stream, conversion, pdconv::DryRun);
    });
  }

  Status ListRecipes(ServerContext* context, const v1::ListRecipesRequest* /*request*/,
                     v1::ListRecipesResponse* response) override {
    return Handle(context, [&] { *response = pdconv::ListRecipes(); });
  }

  Status GetRecipe(ServerContext* context, const v1::GetRecipeRequest* request,
                   v1::Recipe* recipe) override {
    return Handle(context, [&] { *recipe = pdconv::GetRecipe(request->name()); });
  }

  Status OfferFiles(ServerContext* context, GrpcOfferStream::Stream* stream) override {
    return Handle(context, [&] {
      // An offer is a part of submitting, so it must find a place when long transfers fill theirs.
      CallTracker::Call call(tracker_, *context, /*is_stream=*/false);
      v1::OfferRequest request;
      const auto reservation = ReadRequest(call, *stream, request);
      GrpcOfferStream caller(call, *stream, services_.metrics);
      SendAnyFailure<v1::OfferResponse>(call, *stream, [&] {
        RunOffer(request.offer(), services_, caller, listings_, call.cancellation());
      });
    });
  }

  Status StartUpload(ServerContext* context, const v1::StartUploadRequest* request,
                     v1::Upload* upload) override {
    return Handle(context, [&] { *upload = server::StartUpload(services_.transfers, *request); });
  }

  Status WriteUpload(ServerContext* context, grpc::ServerReader<v1::WriteUploadRequest>* stream,
                     v1::Upload* upload) override {
    return Handle(context, [&] {
      CallTracker::Call call(tracker_, *context, /*is_stream=*/true);
      const MemoryQuota::Reservation reservation(transfers_, kTransferMemory, call.cancellation());
      v1::WriteUploadRequest request;
      const auto receive = [&] { return call.Await([&] { return stream->Read(&request); }); };
      if (!receive()) Fail(ErrorKind::kUsage, "the stream ended before it named an upload");
      UploadWriter writer(services_.transfers, request.upload_id());
      try {
        do {
          if (request.has_chunk()) writer.Append(request.chunk());
          services_.metrics.CountUploaded(request.chunk().data().size());
        } while (receive());
      } catch (const Error&) {
        writer.Commit();
        throw;
      }
      *upload = writer.Commit();
    });
  }

  Status DeleteUpload(ServerContext* context, const v1::DeleteUploadRequest* request,
                      v1::Deleted* /*response*/) override {
    return Handle(context,
                  [&] { server::DeleteUpload(services_.transfers, request->upload_id()); });
  }

  Status Download(ServerContext* context, const v1::DownloadRequest* request,
                  grpc::ServerWriter<v1::DownloadResponse>* stream) override {
    return Handle(context, [&] {
      CallTracker::Call call(tracker_, *context, /*is_stream=*/true);
      const v1::Job job = services_.store.Get(request->job_id());
      const MemoryQuota::Reservation reservation(
          transfers_, kTransferMemory + job.report().file_count() * kListedFileMemory,
          call.cancellation());
      for (const v1::DownloadResponse& response :
           DownloadChunks(services_.transfers, job, request->start(), call.cancellation())) {
        Send(call, *stream, response);
        services_.metrics.CountDownloaded(response.chunk().data().size());
      }
    });
  }

  Status ListJobInputs(ServerContext* context, const v1::JobRequest* request,
                       grpc::ServerWriter<v1::JobInputs>* stream) override {
    return Handle(context, [&] {
      CallTracker::Call call(tracker_, *context, /*is_stream=*/true);
      const MemoryQuota::Reservation reservation(listings_, kPieceMemory, call.cancellation());
      const v1::JobInputs all =
          LoadJobInputs(services_.transfers, services_.store.Get(request->job_id()));
      for (const auto paths : all.paths() | std::views::chunk(kPathsPerMessage)) {
        v1::JobInputs some;
        some.set_working_directory(all.working_directory());
        for (const std::string& path : paths) some.add_paths(path);
        Send(call, *stream, some);
      }
    });
  }

  Status DeleteDownload(ServerContext* context, const v1::JobRequest* request,
                        v1::Deleted* /*response*/) override {
    return Handle(context, [&] {
      const v1::Job job = services_.store.Get(request->job_id());
      if (!IsFinished(job)) Refuse("job {} has not finished; cancel it instead", job.id());
      services_.transfers.Delete(DownloadName(job.id()));
    });
  }

  Status GetInfo(ServerContext* context, const v1::GetInfoRequest* /*request*/,
                 v1::Info* info) override {
    return Handle(context, [&] { *info = info_(); });
  }

 private:
  // Authenticates a call, runs its handler, and turns whatever that throws into a status.
  Status Handle(const grpc::ServerContextBase* context, const std::function<void()>& handler) {
    try {
      tracker_.Authenticate(*context);
      handler();
      return Status::OK;
    } catch (...) {
      Status status = rpc::CurrentStatus();
      if (status.error_code() == grpc::CANCELLED && tracker_.closed()) {
        status = rpc::ToStatus(Stopping());
      }
      services_.metrics.CountRefused(status.error_code());
      return status;
    }
  }

  template <typename Stream, typename Request>
  std::unique_ptr<MemoryQuota::Reservation> ReadRequest(CallTracker::Call& call, Stream& stream,
                                                        Request& request) {
    auto reservation = std::make_unique<MemoryQuota::Reservation>(
        requests_, kMessageCopies * shares_.max_request, call.cancellation());
    if (!call.Await([&] { return stream.Read(&request); })) {
      Fail(ErrorKind::kUsage, "the request is unreadable: its text must be UTF-8");
    }
    reservation->ShrinkTo(kMessageCopies * request.ByteSizeLong());
    return reservation;
  }

  template <typename Stream, typename Request, typename Lister>
  void SendListing(CallTracker::Call& call, Stream& stream, Request& request, const Lister& list) {
    RequestFiles request_files(services_.roots, services_.transfers, RandomId());
    const auto send_piece = [&](const v1::Listing& piece) {
      const MemoryQuota::Reservation reservation(listings_, kPieceMemory, call.cancellation());
      v1::ListingResponse response;
      *response.mutable_listing() = request_files.WithCallerPaths(piece);
      Send(call, stream, response);
    };
    SendAnyFailure<v1::ListingResponse>(call, stream, [&] {
      request_files.Bind(request);
      const JobContext context{services_.runtime, request_files.files(), call.cancellation()};
      request_files.WithCallerPathsInErrors([&] { list(request, context, send_piece); });
    });
  }

  JobServices services_;
  JobIntake& intake_;
  CallTracker& tracker_;
  const std::function<v1::Info()> info_;
  const MemoryShares shares_;
  std::atomic<size_t> watchers_ = 0;
  MemoryQuota requests_;
  MemoryQuota transfers_;
  MemoryQuota listings_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeConverterService(const JobServices& services, JobIntake& intake,
                                                    CallTracker& tracker,
                                                    const MemoryShares& shares,
                                                    std::function<v1::Info()> info) {
  return std::make_unique<ConverterService>(services, intake, tracker, shares, std::move(info));
}

}  // namespace pdconv::server
