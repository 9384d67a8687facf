#pragma once

#include <csignal>

namespace pdconv {

// Call before any thread starts. Blocked, SIGINT and SIGTERM wait for sigwait(), even in a process
// that is PID 1.
inline sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

}  // namespace pdconv
