#pragma once

#include <span>
#include <string>
#include <string_view>

#include "client/remote/daemon.h"

namespace pdconv::client {

// Sends the files, each under its `upload_path`, and returns the upload's id. The id follows from
// those paths and from `purpose`, so if the same command is run again, it sends only what the
// daemon does not have yet.
std::string Upload(std::span<const v1::OfferedInput> inputs, std::string_view purpose,
                   Daemon& daemon, ProgressBar& progress);

}  // namespace pdconv::client
