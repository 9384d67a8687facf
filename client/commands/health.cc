#include "client/commands/commands.h"
#include "client/remote/daemon.h"
#include "client/terminal/output.h"
#include "common/base/text.h"

namespace pdconv::client {

int RunHealth(Session& session) {
  Daemon daemon(session, session.signals.any);
  if (!daemon.IsServing()) {
    Fail(ErrorKind::kRetry, "the daemon at {} is shutting down", Quote(daemon.address()));
  }
  Print(session.options.json ? "{\"status\": \"SERVING\"}\n" : "SERVING\n");
  return 0;
}

}  // namespace pdconv::client
