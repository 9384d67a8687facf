// Takes the daemon's own folders out of what a caller is told.
#pragma once

#include <string>

#include "common/base/error.h"
#include "server/transfers/workspace.h"

namespace pdconv::server {

std::string Present(const Workspace& workspace, std::string text);
v1::Report Present(const Workspace& workspace, v1::Report report);
v1::Listing Present(const Workspace& workspace, v1::Listing listing);

template <typename Work>
decltype(auto) PresentErrors(const Workspace& workspace, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    const std::string message = Present(workspace, std::string(error.what()));
    if (message == error.what()) throw;
    throw Error(error.kind(), message);
  }
}

}  // namespace pdconv::server
