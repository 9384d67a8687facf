#include "server/rpc/listener.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <algorithm>
#include <climits>
#include <filesystem>
#include <format>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/job/files.h"
#include "grpc/health/v1/health.pb.h"
#include "proto/rpc/conventions.h"
#include "server/support/files.h"
#include "server/support/log.h"

namespace pdconv::server {
namespace {

constexpr std::string_view kUnixPrefix = "unix:";
// How long a connection may be idle, in units of --stall-timeout.
constexpr int kIdleTimeInStallTimeouts = 5;

void CheckTcpAddress(const std::string& address, const Settings& settings, bool has_token) {
  if (!rpc::IsHostAndPort(address)) {
    Fail(ErrorKind::kUsage, "--listen {} is neither unix:PATH nor HOST:PORT", Quote(address));
  }
  if (settings.insecure) return;
  if (!has_token && settings.tls_client_ca.empty()) {
    Fail(ErrorKind::kUsage,
         "anyone who can reach {} could use the roots; add --token-file or --tls-client-ca, or "
         "accept that with --insecure",
         Quote(address));
  }
  if (settings.tls_cert.empty() && !rpc::IsLocalAddress(address)) {
    Fail(ErrorKind::kUsage,
         "on {} the token and the weights would cross the network in the clear; add --tls-cert "
         "and --tls-key, or accept that with --insecure",
         Quote(address));
  }
}

// gRPC unlinks any socket that it finds at the path, so this makes sure that no daemon is using it.
Descriptor ClaimSocket(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof address.sun_path) {
    Fail(ErrorKind::kUsage, "the socket's path {} must have 1 to {} bytes; choose one by --listen",
         Quote(path), sizeof address.sun_path - 1);
  }
  MakePrivateFolder(ParentPath(path));
  if (std::filesystem::exists(path) && !std::filesystem::is_socket(path)) {
    Fail(ErrorKind::kUsage, "{} exists and is not a socket; choose another --listen", Quote(path));
  }
  Descriptor lock = LockForThisDaemon(path, "give this one another --listen");
  std::ranges::copy(path, address.sun_path);
  const Descriptor probe(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) {
    Fail(ErrorKind::kRetry, "another program listens on {}; choose another --listen", Quote(path));
  }
  return lock;
}

std::shared_ptr<grpc::ServerCredentials> TcpCredentials(const Settings& settings) {
  if (settings.tls_cert.empty()) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back(
      {rpc::ReadCredential(settings.tls_key), rpc::ReadCredential(settings.tls_cert)});
  if (!settings.tls_client_ca.empty()) {
    options.pem_root_certs = rpc::ReadCredential(settings.tls_client_ca);
    if (options.pem_root_certs.empty()) {
      Fail(ErrorKind::kUsage, "{} holds no certificate", Quote(settings.tls_client_ca));
    }
    options.client_certificate_request = GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  }
  return grpc::SslServerCredentials(options);
}

void Tune(grpc::ServerBuilder& builder, const Settings& settings, const MemoryShares& shares) {
  // With gRPC's default, a second daemon on the same port would quietly share it.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);

  const auto ping_ms = static_cast<int>(rpc::kKeepaliveTime.count());
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, ping_ms);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS,
                             static_cast<int>(rpc::kKeepaliveTimeout.count()));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, ping_ms / 3);

  // A connection with no call holds memory too, so it is closed after a while. Its caller connects
  // again at the next call without noticing.
  const std::chrono::milliseconds idle = kIdleTimeInStallTimeouts * settings.stall_timeout;
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS,
                             static_cast<int>(std::min<int64_t>(idle.count(), INT_MAX)));

  // Probing for bandwidth widens the flow-control window, and every call that waits could then
  // send megabytes before the daemon reads them.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  // Without this limit, a connection holds on to a buffer as large as its largest message.
  builder.AddChannelArgument(GRPC_ARG_TCP_MAX_READ_CHUNK_SIZE, static_cast<int>(16 * kKiB));
  builder.SetMaxReceiveMessageSize(static_cast<int>(shares.max_request));
  constexpr int kQuickCallThreads = 256;
  // gRPC has no limit on the number of connections. But as its memory nears this quota, it closes
  // idle connections and refuses new ones.
  builder.SetResourceQuota(
      grpc::ResourceQuota()
          .Resize(shares.network())
          .SetMaxThreads(static_cast<int>(shares.max_calls) + kQuickCallThreads));
  // Idle threads stay alive, because starting a thread costs more than a small call does.
  builder.SetSyncServerOption(grpc::ServerBuilder::MAX_POLLERS, 32);
}

}  // namespace

Listener::Listener(const Settings& settings, bool has_token)
    : settings_(settings), tcp_credentials_(TcpCredentials(settings)) {
  for (const std::string& address : settings.listen) {
    if (address.starts_with(kUnixPrefix)) {
      socket_paths_.push_back(address.substr(kUnixPrefix.size()));
    } else {
      CheckTcpAddress(address, settings, has_token);
    }
  }
  for (const std::string& path : socket_paths_) socket_locks_.push_back(ClaimSocket(path));
}

Listener::~Listener() = default;

void Listener::Start(grpc::Service& service, const MemoryShares& shares) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  // This use links in the health service's descriptors, which reflection needs.
  grpc::health::v1::HealthCheckRequest::descriptor();

  grpc::ServerBuilder builder;
  Tune(builder, settings_, shares);
  builder.RegisterService(&service);
  std::vector<int> ports(settings_.listen.size());
  for (size_t i = 0; i < ports.size(); ++i) {
    const std::string& address = settings_.listen[i];
    const bool is_unix = address.starts_with(kUnixPrefix);
    builder.AddListeningPort(
        address, is_unix ? grpc::InsecureServerCredentials() : tcp_credentials_, &ports[i]);
  }

  // A socket gets its mode as it is made, so there is no moment at which it is open to all.
  const mode_t usual_mask = umask(settings_.share_socket ? S_IRWXO : S_IRWXG | S_IRWXO);
  server_ = builder.BuildAndStart();
  umask(usual_mask);
  if (!server_) {
    Fail(ErrorKind::kRetry, "cannot listen on {}: the address is taken or not this machine's{}",
         Quote(std::format("{}", Join(settings_.listen, ", "))),
         settings_.tls_cert.empty() ? "" : ", or the TLS files are not a matching PEM set");
  }
  server_->GetHealthCheckService()->SetServingStatus("pdconv.v1.Converter", true);
  for (size_t i = 0; i < ports.size(); ++i) {
    std::string address = settings_.listen[i];
    if (!address.starts_with(kUnixPrefix)) {
      address = std::format("{}:{}", address.substr(0, address.rfind(':')), ports[i]);
    }
    Log(Level::kInfo, "listening", {{"address", address}});
  }
}

void Listener::ReportNotServing() { server_->GetHealthCheckService()->Shutdown(); }

void Listener::Stop() {
  server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(500));
  server_.reset();
}

}  // namespace pdconv::server
