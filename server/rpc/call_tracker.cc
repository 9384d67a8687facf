#include "server/rpc/call_tracker.h"

#include <grpcpp/server_context.h>

#include <format>

#include "proto/rpc/conventions.h"
#include "server/support/crypto.h"
#include "server/support/log.h"

namespace pdconv::server {

rpc::StatusError Stopping() {
  return {grpc::UNAVAILABLE, "the daemon is stopping; its jobs go on when it starts again"};
}

rpc::StatusError TooBusy() {
  return {grpc::UNAVAILABLE,
          std::format("{}: it has as many open calls as its --memory allows; try again later",
                      rpc::kBusyText)};
}

CallTracker::Call::Call(CallTracker& tracker, grpc::ServerContext& context, bool is_stream)
    : tracker_(tracker), context_(context) {
  const std::lock_guard lock(tracker_.mutex_);
  if (tracker_.closed_) throw Stopping();
  if (tracker_.calls_.size() >= tracker_.max_calls_ / (is_stream ? 2 : 1)) throw TooBusy();
  tracker_.calls_.insert(this);
}

CallTracker::Call::~Call() {
  const std::lock_guard lock(tracker_.mutex_);
  tracker_.calls_.erase(this);
}

CallTracker::CallTracker(std::string token, size_t max_calls, std::chrono::seconds stall_timeout)
    : token_(std::move(token)), max_calls_(max_calls), stall_timeout_(stall_timeout) {}

void CallTracker::Authenticate(const grpc::ServerContextBase& context) const {
  if (token_.empty()) return;
  const auto& metadata = context.client_metadata();
  const auto found = metadata.find(rpc::kTokenKey);
  const bool given = found != metadata.end();
  if (given &&
      SameSecret({found->second.data(), found->second.size()}, rpc::kTokenScheme + token_)) {
    return;
  }
  Log(Level::kWarning, "caller refused", {{"peer", context.peer()}});
  throw rpc::StatusError(grpc::UNAUTHENTICATED,
                         std::format("{}; give the daemon's token by --token-file or PDCONV_TOKEN",
                                     given ? "the token is wrong" : "a token is needed"));
}

void CallTracker::Review() {
  const auto stalled_before = Call::Clock::now() - stall_timeout_;
  const std::lock_guard lock(mutex_);
  for (Call* call : calls_) {
    if (call->waiting_since_.load() < stalled_before) call->context_.TryCancel();
    if (call->context_.IsCancelled()) call->cancellation_.Cancel();
  }
}

void CallTracker::Close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  for (Call* call : calls_) call->cancellation_.Suspend();
}

}  // namespace pdconv::server
