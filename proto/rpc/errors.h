// Turns errors into gRPC statuses and Failure messages, and back. converter.proto lists the codes.
#pragma once

#include <grpcpp/support/status.h>

#include <cstddef>
#include <string>

#include "common/base/error.h"
#include "pdconv/v1/converter.pb.h"

namespace pdconv::rpc {

// The text of a status travels as metadata. Past a few KiB, gRPC replaces the whole status with an
// error about the size of the metadata.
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
// The status for the exception that is being handled.
grpc::Status CurrentStatus();
// `status` must not be OK.
StatusError FromStatus(const grpc::Status& status);

v1::Failure ToFailure(const Error& error);
Error FromFailure(const v1::Failure& failure);

}  // namespace pdconv::rpc
