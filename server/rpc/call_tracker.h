#pragma once

#include <grpcpp/support/status.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <mutex>
#include <set>
#include <string>

#include "common/base/cancellation.h"
#include "proto/rpc/errors.h"

namespace grpc {
class ServerContext;
class ServerContextBase;
}  // namespace grpc

namespace pdconv::server {

// Both have the code UNAVAILABLE, after which a client repeats its call.
rpc::StatusError Stopping();
rpc::StatusError TooBusy();

// Authenticates calls, and limits and supervises those that may wait. Any thread may call.
class CallTracker {
 public:
  // A call that may wait for memory or for its caller.
  class Call {
   public:
    // Fails if too many calls are open. Long streams may take only half of the places, so that jobs
    // can still be submitted beside them.
    Call(CallTracker& tracker, grpc::ServerContext& context, bool is_stream);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

    // It is cancelled when the caller leaves, and suspended when the daemon stops.
    Cancellation& cancellation() { return cancellation_; }

    // Runs a read or write of the stream. Review() ends the call if that takes too long.
    template <typename Operation>
    bool Await(const Operation& operation) {
      cancellation_.Check();
      waiting_since_ = Clock::now();
      const bool done = operation();
      waiting_since_ = Clock::time_point::max();
      return done;
    }

   private:
    friend class CallTracker;
    using Clock = std::chrono::steady_clock;

    CallTracker& tracker_;
    grpc::ServerContext& context_;
    Cancellation cancellation_;
    std::atomic<Clock::time_point> waiting_since_ = Clock::time_point::max();
  };

  // An empty `token` lets everyone in.
  CallTracker(std::string token, size_t max_calls, std::chrono::seconds stall_timeout);

  // Fails with UNAUTHENTICATED.
  void Authenticate(const grpc::ServerContextBase& context) const;
  // Stops the calls whose callers have left or stalled. Call it often.
  void Review();
  // Suspends every Call, and refuses new ones.
  void Close();
  bool closed() const { return closed_; }

 private:
  const std::string token_;
  const size_t max_calls_;
  const std::chrono::seconds stall_timeout_;
  std::mutex mutex_;
  std::set<Call*> calls_;
  std::atomic<bool> closed_ = false;
};

}  // namespace pdconv::server
