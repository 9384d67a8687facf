#pragma once

#include <gmock/gmock.h>
#include <grpcpp/security/credentials.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/sizes.h"
#include "grpc/health/v1/health.grpc.pb.h"
#include "pdconv/v1/converter.grpc.pb.h"
#include "proto/rpc/errors.h"
#include "tests/support/daemon.h"

namespace pdconv::testing {

// EXPECT_THAT([&] { ... }, IsStatus(grpc::NOT_FOUND, "part of the message"));
inline auto IsStatus(grpc::StatusCode code, const std::string& text = "") {
  using ::testing::Property;
  return ::testing::Throws<rpc::StatusError>(
      ::testing::AllOf(Property(&rpc::StatusError::code, code),
                       Property(&rpc::StatusError::what, ::testing::HasSubstr(text))));
}

// Throws a StatusError unless it is OK.
void RequireOk(const grpc::Status& status);

// A plain client of the API, with a connection of its own and no retries.
class Caller {
 public:
  using Stub = v1::Converter::Stub;

  explicit Caller(const std::string& address, std::string token = "",
                  const std::shared_ptr<grpc::ChannelCredentials>& credentials =
                      grpc::InsecureChannelCredentials());

  Stub& stub() const { return *stub_; }
  // Returns a context that has the token and a deadline.
  std::unique_ptr<grpc::ClientContext> Context() const;

  template <typename Request, typename Response>
  Response Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
                const Request& request = {}) const {
    Response response;
    RequireOk((*stub_.*method)(Context().get(), request, &response));
    return response;
  }

  // Returns the job's id.
  std::string Submit(const v1::Conversion& conversion, const std::string& request_id = "") const;
  v1::Job Get(const std::string& id) const;
  v1::Job Cancel(const std::string& id) const;
  // Watches the job to its end.
  v1::Job Wait(const std::string& id) const;
  v1::Job Convert(const v1::Conversion& conversion) const { return Wait(Submit(conversion)); }
  void WaitUntilWritten(const std::string& id, uint64_t bytes = 1) const;
  std::vector<v1::Job> ListAll(v1::ListJobsRequest request = {}) const;
  v1::Info Info() const { return Call(&Stub::GetInfo); }
  bool Serving() const;

  struct Streamed {
    std::vector<v1::ListingResponse> messages;
    grpc::Status status;
  };
  Streamed Inspect(const std::string& input) const;
  Streamed DryRun(const v1::Conversion& conversion) const;

 private:
  std::string token_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<Stub> stub_;
};

v1::JobRequest JobNamed(const std::string& id);
v1::Conversion Converting(const std::string& input, const std::string& output);

// Bytes that differ by `seed`, and are finite as float32.
std::string Payload(size_t size, unsigned seed);
// A safetensors file of `count` tensors that share `payload`. They are vectors, or else matrices.
std::string Checkpoint(const std::string& payload, size_t count = 1, bool matrices = false);
// Writes such a file of zeros, as a sparse file that takes no disk.
void WriteSparseCheckpoint(const std::string& path, uint64_t size, size_t count = 1);

// A daemon whose root holds "small.safetensors", and in which preload/faults.cc is at work.
class DaemonTest : public ::testing::Test {
 protected:
  void Start(std::vector<std::string> flags = {}, const std::string& token = "");
  // Waits for the daemon to end, and starts it again.
  void Restart();
  // Makes `folder`, in the root, have that fault; an empty `fault` ends it.
  void SetFault(const std::string& folder, const std::string& fault) const;
  // Returns a job of over 256 MiB that writes "slow/NAME", slowly.
  v1::Conversion SlowAndLarge(const std::string& name) const;
  // What the root's `folder` holds, apart from its fault.
  std::vector<std::string> NamesIn(const std::string& folder) const;
  void ExpectPeakMemoryUnder(uint64_t bytes);

  const std::string payload_ = Payload(4096, 1);
  TempFolder root_;
  std::optional<TestDaemon> daemon_;
  std::optional<Caller> caller_;
};

MATCHER(Succeeded, "") { return arg.state() == v1::Job::SUCCEEDED && arg.has_report(); }

MATCHER_P2(FailedWith, kind, text, "") {
  return arg.state() == v1::Job::FAILED && arg.failure().kind() == kind &&
         arg.failure().message().contains(text);
}

}  // namespace pdconv::testing
