#pragma once

#include <chrono>
#include <stop_token>

namespace pdconv::client {

struct StopSignals {
  // SIGINT requests a stop of this token.
  std::stop_token interrupt;
  // Either SIGINT or SIGTERM requests a stop of this one.
  std::stop_token any;
};

// Turns SIGINT and SIGTERM into stop requests, even if the process is PID 1. If the same signal
// comes again a second or more later, the process ends at once. Call this once, before any other
// thread starts.
StopSignals ListenForSignals();

// Sleeps for `time` and returns true, or returns false as soon as a stop is requested.
bool Sleep(std::chrono::duration<double> time, const std::stop_token& stop);

// Fails with kCancelled if a stop has been requested.
void CheckNotStopped(const std::stop_token& stop);

}  // namespace pdconv::client
