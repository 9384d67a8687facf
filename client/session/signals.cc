#include "client/session/signals.h"

#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>

#include "common/base/cancellation.h"
#include "common/base/stop_signals.h"

namespace pdconv::client {

StopSignals ListenForSignals() {
  const sigset_t signals = BlockStopSignals();
  std::stop_source interrupt;
  std::stop_source any;
  std::thread([=] {
    std::map<int, std::chrono::steady_clock::time_point> first_seen;
    for (int number = 0; sigwait(&signals, &number) == 0;) {
      const auto now = std::chrono::steady_clock::now();
      // Wrappers such as timeout(1) deliver one signal twice, so a prompt repeat does not count.
      if (now - first_seen.emplace(number, now).first->second > std::chrono::seconds(1)) {
        std::_Exit(128 + number);
      }
      if (number == SIGINT) interrupt.request_stop();
      any.request_stop();
    }
  }).detach();
  return {interrupt.get_token(), any.get_token()};
}

bool Sleep(std::chrono::duration<double> time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, time,
                                                 [&] { return stop.stop_requested(); });
}

void CheckNotStopped(const std::stop_token& stop) {
  Cancellation cancellation;
  if (stop.stop_requested()) cancellation.Cancel();
  cancellation.Check();
}

}  // namespace pdconv::client
