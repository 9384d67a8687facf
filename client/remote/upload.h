#pragma once

#include <string>
#include <string_view>

#include "client/remote/daemon.h"
#include "client/remote/parcel.h"

namespace pdconv::client {

// Sends a parcel and returns the upload's id. The id follows from the files and from `purpose`,
// so the same command, run again, sends only what the daemon does not yet hold.
std::string Upload(const Parcel& parcel, std::string_view purpose, Daemon& daemon,
                   ProgressBar& progress);

}  // namespace pdconv::client
