#pragma once

#include <generator>
#include <string>

#include "common/base/cancellation.h"
#include "pdconv/v1/converter.pb.h"
#include "server/transfers/transfer_space.h"

namespace pdconv::server {

// The name of a job's download in the TransferSpace.
std::string DownloadName(const std::string& job_id);

// Cuts a successful job's download into chunks, from `start` on. Each is valid until the next is
// asked for. The arguments must outlive the result.
std::generator<const v1::DownloadResponse&> DownloadChunks(TransferSpace& space, const v1::Job& job,
                                                           const v1::Position& start,
                                                           const Cancellation& cancellation);

// Stores the list of a job's inputs beside its download.
void SaveJobInputs(const Transfer& download, const v1::JobInputs& inputs);
// If no list was stored, the result names only the job's source.
v1::JobInputs LoadJobInputs(TransferSpace& space, const v1::Job& job);

}  // namespace pdconv::server
