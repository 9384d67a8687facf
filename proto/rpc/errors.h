// Errors on the wire, both ways. converter.proto has the table of codes.
#pragma once

#include <grpcpp/support/status.h>

#include <cstddef>
#include <string>

#include "common/base/error.h"
#include "pdconv/v1/converter.pb.h"

namespace pdconv::rpc {

// A status text travels as metadata, where a few KiB would hide the error itself.
inline constexpr size_t kMaxStatusBytes = 1000;

// An Error that goes out under a more telling code than its kind's own, such as NOT_FOUND.
class StatusError : public Error {
 public:
  StatusError(grpc::StatusCode code, const std::string& message);

  grpc::StatusCode code() const { return code_; }

 private:
  grpc::StatusCode code_;
};

// Cuts the message to kMaxStatusBytes.
grpc::Status ToStatus(const Error& error);
// For the exception that is being handled.
grpc::Status CurrentStatus();
// `status` is not OK.
StatusError FromStatus(const grpc::Status& status);

v1::Failure ToFailure(const Error& error);
Error FromFailure(const v1::Failure& failure);

}  // namespace pdconv::rpc
