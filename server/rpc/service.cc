#include "server/rpc/service.h"

#include "common/base/random_id.h"
#include "common/job/jobs.h"
#include "pdconv/v1/converter.grpc.pb.h"
#include "proto/rpc/conventions.h"
#include "server/jobs/job_messages.h"
#include "server/rpc/job_stream.h"
#include "server/transfers/download.h"
#include "server/transfers/presenting.h"
#include "server/transfers/upload.h"

namespace pdconv::server {
namespace {

using grpc::ServerContext;
using grpc::Status;

constexpr uint64_t kPieceMemory = kMessageCopies * kMiB;
constexpr uint64_t kTransferMemory = kMessageCopies * rpc::kMaxChunkBytes;
constexpr uint64_t kListedFileMemory = 256;

// The calls that carry recipes are handled as streams, which callers cannot tell. Their requests
// then stay with the caller until it is authenticated and there is memory for them.
using ServiceBase =
    v1::Converter::WithStreamedUnaryMethod_SubmitJob<v1::Converter::WithSplitStreamingMethod_DryRun<
        v1::Converter::WithCallbackMethod_WatchJob<v1::Converter::Service>>>;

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
      DownloadReader reader(services_.transfers, job);
      reader.SkipTo(request->start(), call.cancellation());
      while (!reader.done()) {
        const v1::DownloadResponse& response = reader.Next();
        Send(call, *stream, response);
        services_.metrics.CountDownloaded(response.chunk().data().size());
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
  // Every call goes through here.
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

  template <typename Stream, typename Message>
  static void Send(CallTracker::Call& call, Stream& stream, const Message& message) {
    if (call.Await([&] { return stream.Write(message); })) return;
    Fail(ErrorKind::kCancelled, "the caller has left");
  }

  template <typename Stream, typename Request, typename Lister>
  void SendListing(CallTracker::Call& call, Stream& stream, Request& request, const Lister& list) {
    RequestFiles request_files(services_.roots, services_.transfers, RandomId());
    const auto send_piece = [&](const v1::Listing& piece) {
      const MemoryQuota::Reservation reservation(listings_, kPieceMemory, call.cancellation());
      v1::ListingResponse response;
      *response.mutable_listing() = Present(request_files, piece);
      Send(call, stream, response);
    };
    try {
      request_files.Bind(request);
      const JobContext context{services_.runtime, request_files.files(), call.cancellation()};
      PresentErrors(request_files, [&] { list(request, context, send_piece); });
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kCancelled) throw;
      v1::ListingResponse response;
      *response.mutable_failure() = rpc::ToFailure(error);
      Send(call, stream, response);
      throw;
    }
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
