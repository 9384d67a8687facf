#pragma once

#include "client/commands/commands.h"
#include "client/session/options.h"

namespace pdconv::client {

// Fills `options` from the arguments and the environment, and returns the command to run. If the
// arguments ask for the help or the version, it prints that and returns null. Bad arguments fail
// with kUsage.
Command ParseCommandLine(int argc, const char* const* argv, Options& options);

}  // namespace pdconv::client
