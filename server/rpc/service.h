#pragma once

#include <functional>
#include <memory>

#include "server/jobs/job_intake.h"
#include "server/memory_shares.h"
#include "server/rpc/call_tracker.h"

namespace grpc {
class Service;
}

namespace pdconv::server {

// The handlers of pdconv.v1.Converter.
std::unique_ptr<grpc::Service> MakeConverterService(const JobServices& services, JobIntake& intake,
                                                    CallTracker& tracker,
                                                    const MemoryShares& shares,
                                                    std::function<v1::Info()> info);

}  // namespace pdconv::server
