#include <algorithm>

#include "client/commands/commands.h"
#include "client/watch/watcher.h"

namespace pdconv::client {
namespace {

using Seconds = std::chrono::duration<double>;

// How long a checkpoint must stay unchanged in the final pass. It is short because after SIGTERM
// the trainer has normally exited, and a sidecar container may have only two seconds left.
constexpr Seconds kFinalSettling{0.2};

void WatchUntilSignal(Watcher& watcher, Seconds interval, const std::stop_token& stop) {
  for (watcher.Look(); Sleep(interval, stop); watcher.Look()) {
    // The oldest go first, because those are the ones that a trainer will delete next.
    watcher.ConvertSettled(Watcher::Order::kOldestFirst, stop);
  }
}

// Converts what is left after SIGTERM. The newest checkpoint goes first, since the process may be
// killed at any moment. A trainer may be saving in response to the same SIGTERM, so this waits for
// as long as files go on changing.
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
  // Only SIGINT cancels a conversion. One that is running at SIGTERM may be of the last checkpoint.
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
