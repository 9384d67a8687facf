#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "client/session/session.h"
#include "common/job/jobs.h"
#include "pdconv/v1/converter.pb.h"

namespace pdconv::client {

// The call failed through no fault of its own, and may be repeated.
class DaemonAway : public Error {
 public:
  explicit DaemonAway(const std::string& message) : Error(ErrorKind::kRetry, message) {}
};

// The calls of converter.proto, blocking, with failures thrown as Error. For one thread.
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
  void Persist(const std::function<void()>& work);

  bool IsServing();

  v1::Job SubmitJob(const v1::SubmitJobRequest& request);
  v1::Job GetJob(const std::string& job_id);
  v1::Job CancelJob(const std::string& job_id);
  v1::ListJobsResponse ListJobs(const v1::ListJobsRequest& request);
  void WatchJob(const std::string& job_id, const std::function<void(const v1::Job&)>& on_change);

  // These two persist, until a part of the listing has been passed on.
  void Inspect(const v1::Inspection& inspection, const ListingSink& sink);
  void DryRun(const v1::Conversion& conversion, const ListingSink& sink);
  v1::ListRecipesResponse ListRecipes();
  v1::Recipe GetRecipe(const std::string& name);

  v1::Upload StartUpload(const v1::StartUploadRequest& request);
  // Sends what `next` fills in, until it returns false.
  v1::Upload WriteUpload(const std::string& upload_id, const std::function<bool(v1::Chunk&)>& next);
  void Download(const v1::DownloadRequest& request,
                const std::function<void(const v1::DownloadResponse&)>& on_piece);
  // Neither fails: by then the work is done, and transfers expire anyway.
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
