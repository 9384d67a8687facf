#pragma once

#include "client/session/session.h"

namespace pdconv::client {

// Fails with kInvalid if `local`'s output or map is, or holds, one of its inputs on this machine.
// The daemon cannot tell: it sees a copy of what was sent, and not where a download goes. With
// `transfers` false it sees the checkpoints for itself, so they are not read here.
void CheckApartFromLocalInputs(const v1::Conversion& local, bool transfers, const Session& session);

}  // namespace pdconv::client
