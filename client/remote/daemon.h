#pragma once

#include <functional>
#include <generator>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "client/session/session.h"
#include "common/job/jobs.h"
#include "pdconv/v1/converter.pb.h"

namespace pdconv::client {

// The daemon was unreachable or busy, so the call may be repeated.
class DaemonAway : public Error {
 public:
  explicit DaemonAway(const std::string& message) : Error(ErrorKind::kRetry, message) {}
};

// Makes the calls of converter.proto. Each blocks, and throws a failure as an Error. Only one
// thread may use it.
class Daemon {
 public:
  // Connects at the first call, to the default socket if no address was given. Once `stop` is
  // stopped, streams and waits fail with kCancelled. Calls with one answer still run, so that
  // their outcome is known.
  Daemon(Session& session, std::stop_token stop);
  ~Daemon();

  const std::string& address() const { return address_; }
  void CheckNotStopped() const { client::CheckNotStopped(stop_); }

  // Runs `work`, and again whenever the daemon comes back from being away or busy. A daemon that
  // has never answered is not waited for.
  void RetryWhileAway(const std::function<void()>& work);

  bool IsServing();

  v1::Job SubmitJob(const v1::SubmitJobRequest& request);
  v1::Job GetJob(const std::string& job_id);
  v1::Job CancelJob(const std::string& job_id);
  v1::ListJobsResponse ListJobs(const v1::ListJobsRequest& request);
  void WatchJob(const std::string& job_id, const std::function<void(const v1::Job&)>& on_change);

  // These two wait for a daemon that is away, as RetryWhileAway() does, but only until the first
  // part of the listing has gone to `sink`.
  void Inspect(const v1::Inspection& inspection, const ListingSink& sink);
  void DryRun(const v1::Conversion& conversion, const ListingSink& sink);
  v1::ListRecipesResponse ListRecipes();
  v1::Recipe GetRecipe(const std::string& name);

  using Answerer = std::function<std::generator<v1::FileAnswer>(const v1::FileQuestion&)>;
  struct OfferOutcome {
    std::vector<v1::OfferedInput> inputs;
    v1::OfferResult result;
  };
  OfferOutcome OfferFiles(const v1::Offer& offer, const Answerer& answer);

  v1::Upload StartUpload(const v1::StartUploadRequest& request);
  // `send` writes the chunks with the function that it is given, and stops if that returns false.
  using WriteChunk = std::function<bool(const v1::WriteUploadRequest&)>;
  v1::Upload WriteUpload(const std::function<void(const WriteChunk&)>& send);
  void Download(const v1::DownloadRequest& request,
                const std::function<void(const v1::DownloadResponse&)>& on_piece);
  v1::JobInputs ListJobInputs(const std::string& job_id);
  // These two ignore any failure, because the work is done by then and transfers expire anyway.
  void DeleteUpload(const std::string& upload_id);
  void DeleteDownload(const std::string& job_id);

 private:
  class Channel;

  template <typename Method, typename Request>
  void ReadListing(Method method, const Request& request, const ListingSink& sink);

  Session& session_;
  std::stop_token stop_;
  std::string address_;
  std::unique_ptr<Channel> channel_;
  bool has_answered_ = false;
};

}  // namespace pdconv::client
