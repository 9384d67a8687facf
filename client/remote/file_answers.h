#pragma once

#include <generator>
#include <string>

#include "client/remote/offer_scope.h"
#include "pdconv/v1/converter.pb.h"

namespace pdconv::client {

// Returns how much the daemon may learn about `path`. Fails with kInvalid if it may learn nothing.
OfferScope::Grant RequireGrant(OfferScope& scope, v1::FileQuestion::Kind kind,
                               const std::string& path);

// The messages that answer one of the daemon's questions about this machine's files. The arguments
// must outlive the result.
std::generator<v1::FileAnswer> AnswersTo(const v1::FileQuestion& question, OfferScope& scope);

}  // namespace pdconv::client
