#pragma once

#include "server/settings.h"

namespace pdconv::server {

// Serves until SIGTERM or SIGINT, then drains. Call it before any thread is started. Throws only if
// the daemon cannot start.
void RunDaemon(Settings settings);

}  // namespace pdconv::server
