#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/base/cancellation.h"
#include "common/io/os.h"
#include "pdconv/v1/converter.pb.h"
#include "server/support/files.h"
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
  // Reads on in the current file, and steps to the next at its end.
  void ReadInto(std::string& bytes, uint64_t end);

  std::shared_ptr<Transfer> transfer_;
  std::vector<StoredFile> files_;
  v1::DownloadResponse response_;

  uint32_t index_ = 0;
  uint64_t offset_ = 0;
  uint32_t crc_ = 0;
  Descriptor file_;
};

}  // namespace pdconv::server
