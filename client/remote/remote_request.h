#pragma once

#include <string>
#include <vector>

#include "client/remote/daemon.h"
#include "client/remote/offer_scope.h"

namespace pdconv::client {

// Rewrites one request so that it means on the daemon what it means here. The request gets this
// working directory, and the daemon gets the local files that it finds it needs.
class RemoteRequest {
 public:
  RemoteRequest(Session& session, Daemon& daemon) : session_(session), daemon_(daemon) {}
  RemoteRequest(const RemoteRequest&) = delete;
  RemoteRequest& operator=(const RemoteRequest&) = delete;
  // Lets the daemon drop the offer, which no other command can use.
  ~RemoteRequest();

  // Call one of these, once.
  v1::Inspection Prepare(v1::Inspection inspection);
  v1::Conversion Prepare(v1::Conversion conversion);
  v1::Conversion PrepareVerification(v1::Conversion conversion);

  // Lets the daemon drop the uploads once its jobs are done with them. Without this they stay until
  // they expire, so that a command that failed can be run again without sending them again.
  void ReleaseUploads();

 private:
  // `local` names the outputs that must not replace an input, if there are any.
  v1::Work Offer(v1::Work work, const v1::Conversion& local);
  void UploadWanted(const std::vector<v1::OfferedInput>& inputs, OfferScope& scope);

  Session& session_;
  Daemon& daemon_;
  // Sets the uploads of different commands apart, so that one cannot release another's.
  std::string purpose_;
  // Holds the ids of the offer and of its uploads.
  v1::Offer offer_;
};

}  // namespace pdconv::client
