#include "client/backend/backend.h"
#include "client/commands/commands.h"
#include "client/terminal/report.h"

namespace pdconv::client {

int RunVerify(Session& session) {
  const Options& options = session.options;
  const auto backend = OpenBackend(session, session.signals.any);
  return PrintVerification(backend->Verify(options.conversion), options.json);
}

}  // namespace pdconv::client
