#pragma once

#include "client/session/options.h"
#include "client/session/signals.h"
#include "client/terminal/progress_bar.h"

namespace pdconv::client {

// The state of one run of the program, which every command is given.
struct Session {
  Options options;
  StopSignals signals;
  ProgressBar progress;
};

}  // namespace pdconv::client
