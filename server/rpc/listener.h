#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/job/files.h"
#include "server/memory_shares.h"
#include "server/settings.h"

namespace grpc {
class Server;
class ServerCredentials;
class Service;
}  // namespace grpc

namespace pdconv::server {

// The daemon's sockets, and the gRPC server behind them.
class Listener {
 public:
  // Refuses addresses that strangers could use, and claims the Unix sockets.
  Listener(const Settings& settings, bool has_token);
  ~Listener();

  // Starts to serve `service`, and the health and reflection services beside it.
  void Start(grpc::Service& service, const MemoryShares& shares);
  void ReportNotServing();
  // Cancels the calls that do not end soon, and waits for their handlers.
  void Stop();

  const std::vector<std::string>& socket_paths() const { return socket_paths_; }

 private:
  const Settings& settings_;
  std::shared_ptr<grpc::ServerCredentials> tcp_credentials_;
  std::vector<std::string> socket_paths_;
  std::vector<Descriptor> socket_locks_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace pdconv::server
