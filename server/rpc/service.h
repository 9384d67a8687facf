#pragma once

#include <functional>
#include <memory>

#include "server/jobs/job_desk.h"
#include "server/memory_shares.h"
#include "server/rpc/gate.h"

namespace grpc {
class Service;
}

namespace pdconv::server {

// The handlers of pdconv.v1.Converter.
std::unique_ptr<grpc::Service> MakeConverterService(const JobRunner::Parts& parts, JobDesk& desk,
                                                    Gate& gate, const MemoryShares& shares,
                                                    std::function<v1::Info()> info);

}  // namespace pdconv::server
