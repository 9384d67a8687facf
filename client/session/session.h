#pragma once

#include "client/session/options.h"
#include "client/session/signals.h"
#include "client/terminal/progress_bar.h"

namespace pdconv::client {

// One run of the program.
struct Session {
  Options options;
  StopSignals signals;
  ProgressBar progress;
};

}  // namespace pdconv::client
