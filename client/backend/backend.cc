#include "client/backend/backend.h"

#include "client/backend/local_backend.h"
#include "client/remote/remote_backend.h"

namespace pdconv::client {

std::unique_ptr<Backend> OpenBackend(Session& session, const std::stop_token& stop) {
  const Options& options = session.options;
  if (!options.server.address.empty()) return std::make_unique<RemoteBackend>(session, stop);
  if (options.detach || options.upload || options.download) {
    Fail(ErrorKind::kUsage,
         "--detach, --upload and --download need a daemon; name one with --server");
  }
  return std::make_unique<LocalBackend>(session, stop);
}

}  // namespace pdconv::client
