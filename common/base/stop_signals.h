#pragma once

#include <csignal>

namespace pdconv {

// Blocks SIGINT and SIGTERM, and returns them as a set for sigwait(). Call it before any thread
// starts, so that every thread inherits the mask. A blocked signal stays pending even in a process
// that is PID 1, for which the kernel would otherwise drop it.
inline sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

}  // namespace pdconv
