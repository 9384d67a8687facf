#include <algorithm>

#include "client/commands/commands.h"
#include "client/watch/watcher.h"

namespace pdconv::client {
namespace {

using Seconds = std::chrono::duration<double>;

// After SIGTERM the trainer has normally gone, and a sidecar may have only two seconds.
constexpr Seconds kFinalSettling{0.2};

void WatchUntilSignal(Watcher& watcher, Seconds interval, const std::stop_token& stop) {
  for (watcher.Look(); Sleep(interval, stop); watcher.Look()) {
    // Trainers delete their oldest checkpoints first.
    watcher.ConvertSettled(Watcher::Order::kOldestFirst, stop);
  }
}

// The newest checkpoint goes first, since a kill may follow at any moment. A trainer that saves
// on the same SIGTERM is waited for, as long as it goes on writing.
void MakeFinalPass(Watcher& watcher, Seconds interval, const std::stop_token& interrupt) {
  const Seconds settling = std::min(interval, kFinalSettling);
  watcher.ForgiveFailures();
  watcher.Look();
  for (Seconds quiet{0}; !watcher.AllDone() && quiet < interval && Sleep(settling, interrupt);) {
    watcher.ConvertSettled(Watcher::Order::kNewestFirst, interrupt);
    quiet = watcher.Look() ? Seconds(0) : quiet + settling;
  }
}

}  // namespace

int RunWatch(Session& session) {
  const StopSignals& signals = session.signals;
  const Seconds interval(session.options.interval_seconds);
  // SIGTERM must not cancel a conversion: it may be the last checkpoint's.
  const auto backend = OpenBackend(session, signals.interrupt);
  Watcher watcher(session, *backend);
  if (!session.options.once) {
    WatchUntilSignal(watcher, interval, signals.any);
  } else if (watcher.Look() && Sleep(interval, signals.any)) {
    watcher.ConvertSettled(Watcher::Order::kNewestFirst, signals.any);
    watcher.DropDeleted();
  }
  CheckNotStopped(signals.interrupt);
  if (signals.any.stop_requested()) MakeFinalPass(watcher, interval, signals.interrupt);
  CheckNotStopped(signals.interrupt);
  watcher.CheckAllDone();
  return 0;
}

}  // namespace pdconv::client
