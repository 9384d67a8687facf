// Takes the daemon's own folders out of what a caller is told.
#pragma once

#include <string>

#include "common/base/error.h"
#include "server/transfers/request_files.h"

namespace pdconv::server {

std::string Present(const RequestFiles& request_files, std::string text);
v1::Report Present(const RequestFiles& request_files, v1::Report report);
v1::Listing Present(const RequestFiles& request_files, v1::Listing listing);

template <typename Work>
decltype(auto) PresentErrors(const RequestFiles& request_files, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    const std::string message = Present(request_files, std::string(error.what()));
    if (message == error.what()) throw;
    throw Error(error.kind(), message);
  }
}

}  // namespace pdconv::server
