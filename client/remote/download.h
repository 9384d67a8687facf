#pragma once

#include "client/remote/daemon.h"

namespace pdconv::client {

// Fails now, before any work, if Download() could not write to `local`'s paths.
void CheckDownloadable(const v1::Conversion& local);

// Fetches what a successful job wrote under "download:" to `local`'s output and emit_map, under the
// rules of a local conversion: all or nothing, and over an earlier output only with `overwrite`.
// Resumes across restarts of the daemon, and frees the daemon's copy at the end.
void Download(const v1::Job& job, const v1::Conversion& local, Daemon& daemon,
              ProgressBar& progress);

}  // namespace pdconv::client
