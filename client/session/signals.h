#pragma once

#include <chrono>
#include <stop_token>

namespace pdconv::client {

struct StopSignals {
  // Stopped by SIGINT.
  std::stop_token interrupt;
  // Stopped by SIGINT or SIGTERM.
  std::stop_token any;
};

// Turns the two signals into stop requests, also as PID 1. One that is repeated a second or more
// after the first ends the process. Call once, before any other thread starts.
StopSignals ListenForSignals();

// Returns false, and at once, if `stop` is stopped first.
bool Sleep(std::chrono::duration<double> time, const std::stop_token& stop);

// Fails with kCancelled if `stop` is stopped.
void CheckNotStopped(const std::stop_token& stop);

}  // namespace pdconv::client
