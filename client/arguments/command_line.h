#pragma once

#include "client/commands/commands.h"
#include "client/session/options.h"

namespace pdconv::client {

// Fills `options` from the arguments and the environment, and returns the command to run; or
// prints the help or the version and returns null. Fails with kUsage.
Command ParseCommandLine(int argc, const char* const* argv, Options& options);

}  // namespace pdconv::client
