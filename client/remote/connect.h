#pragma once

#include <memory>
#include <string>

#include "client/session/options.h"

namespace grpc {
class ChannelInterface;
}

namespace pdconv::client {

// A channel that connects on first use. It has TLS if the options ask for it, and beyond this
// machine unless they forbid it.
std::shared_ptr<grpc::ChannelInterface> Connect(const std::string& address,
                                                const ServerOptions& options);

}  // namespace pdconv::client
