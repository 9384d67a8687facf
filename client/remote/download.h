#pragma once

#include "client/remote/daemon.h"

namespace pdconv::client {

// Fetches what a successful job wrote under "download:" to `local`'s output and emit_map, under the
// rules of a local conversion. So it appears whole or not at all, replaces an earlier output only
// with `overwrite`, and never replaces one of the job's inputs. The download resumes across
// restarts of the daemon, and the daemon's copy is freed at the end.
void Download(const v1::Job& job, const v1::Conversion& local, Daemon& daemon,
              ProgressBar& progress);

}  // namespace pdconv::client
