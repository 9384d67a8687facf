#pragma once

#include <memory>
#include <string>

#include "client/session/options.h"

namespace grpc {
class ChannelInterface;
}

namespace pdconv::client {

// Returns a channel that connects on first use. It uses TLS if the options ask for that. For an
// address on another machine, it also uses TLS unless the options forbid it.
std::shared_ptr<grpc::ChannelInterface> Connect(const std::string& address,
                                                const ServerOptions& options);

}  // namespace pdconv::client
