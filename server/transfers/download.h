#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/cancellation.h"
#include "pdconv/v1/converter.pb.h"
#include "server/support/files.h"
#include "server/transfers/outgoing_file.h"
#include "server/transfers/transfer_space.h"

namespace pdconv::server {

// The name of a job's download in the TransferSpace.
std::string DownloadName(const std::string& job_id);

// Cuts a successful job's download into chunks.
class DownloadReader {
 public:
  DownloadReader(TransferSpace& space, const v1::Job& job);

  // Reads up to `start`, since the checksums of later chunks cover those bytes too.
  void SkipTo(const v1::Position& start, const Cancellation& cancellation);
  bool done() const { return index_ == files_.size(); }
  // Valid until the next call.
  const v1::DownloadResponse& Next();

 private:
  std::shared_ptr<Transfer> transfer_;
  std::vector<StoredFile> files_;
  v1::DownloadResponse response_;

  uint32_t index_ = 0;
  std::optional<OutgoingFile> file_;
  // How much of the next chunk the caller already has.
  uint64_t skipped_ = 0;
};

}  // namespace pdconv::server
