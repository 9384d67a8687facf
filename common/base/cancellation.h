#pragma once

#include <atomic>

#include "common/base/error.h"

namespace pdconv {

// Decides, once, whether a job is stopped or publishes its output:
//
//   running -> cancelled | suspended | committed
//
// Any thread may call. Cancel() and Suspend() are also safe in a signal handler.
class Cancellation {
 public:
  // Both return false if it is too late: the output is being published.
  bool Cancel() { return Leave(State::kCancelled) != State::kCommitted; }
  // Like Cancel(), but a job that can be resumed keeps its finished files.
  bool Suspend() { return Leave(State::kSuspended) != State::kCommitted; }

  bool stopped() const { return IsStop(state_); }
  bool suspended() const { return state_ == State::kSuspended; }

  // Fails with kCancelled once stopped.
  void Check() const {
    if (stopped()) Fail(ErrorKind::kCancelled, "cancelled; the output is untouched");
  }

  // The commit point: fails with kCancelled, or else makes every later stop too late.
  void Commit() {
    Leave(State::kCommitted);
    Check();
  }

 private:
  enum class State { kRunning, kCancelled, kSuspended, kCommitted };

  static bool IsStop(State state) {
    return state == State::kCancelled || state == State::kSuspended;
  }

  State Leave(State next) {
    State seen = State::kRunning;
    return state_.compare_exchange_strong(seen, next) ? next : seen;
  }

  std::atomic<State> state_ = State::kRunning;
};

}  // namespace pdconv
