#include "client/remote/connect.h"

#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>

#include <cstdlib>

#include "common/base/error.h"
#include "common/base/text.h"
#include "proto/rpc/conventions.h"

namespace pdconv::client {
namespace {

void CheckAddress(const std::string& address) {
  if (address.starts_with("unix:") || rpc::IsHostAndPort(address)) return;
  Fail(ErrorKind::kUsage, "{} is not an address; write unix:PATH or HOST:PORT", Quote(address));
}

std::string ReadPem(const std::string& path) {
  if (path.empty()) return "";
  std::string pem = rpc::ReadCredential(path);
  if (!pem.contains("-----BEGIN ")) {
    Fail(ErrorKind::kUsage, "{} holds no certificate or key in PEM form", Quote(path));
  }
  return pem;
}

std::shared_ptr<grpc::ChannelCredentials> CredentialsFor(const std::string& address,
                                                         const ServerOptions& options) {
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    Fail(ErrorKind::kUsage, "--tls-cert and --tls-key go together");
  }
  const bool asks_for_tls = options.tls || !options.tls_ca.empty() || !options.tls_cert.empty() ||
                            !options.tls_server_name.empty();
  if (asks_for_tls && options.insecure) {
    Fail(ErrorKind::kUsage, "--insecure turns TLS off; leave out either it or the TLS settings");
  }
  const bool wants_tls = asks_for_tls || (!options.insecure && !rpc::IsLocalAddress(address));
  if (!wants_tls || address.starts_with("unix:")) return grpc::InsecureChannelCredentials();
  return grpc::SslCredentials(
      {ReadPem(options.tls_ca), ReadPem(options.tls_key), ReadPem(options.tls_cert)});
}

}  // namespace

std::shared_ptr<grpc::ChannelInterface> Connect(const std::string& address,
                                                const ServerOptions& options) {
  CheckAddress(address);
  // gRPC would log each failed attempt to connect, though the reason is also in the call's status.
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});

  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, static_cast<int>(rpc::kKeepaliveTime.count()));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, static_cast<int>(rpc::kKeepaliveTimeout.count()));
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // With gRPC's shared pool, a new channel would inherit the back-off of the one that it replaces.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // $http_proxy must not carry a token meant for loopback off this machine.
  if (rpc::IsLocalAddress(address)) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!options.tls_server_name.empty()) arguments.SetSslTargetNameOverride(options.tls_server_name);
  return grpc::CreateCustomChannel(address, CredentialsFor(address, options), arguments);
}

}  // namespace pdconv::client
