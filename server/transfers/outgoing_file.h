#pragma once

#include <cstddef>
#include <cstdint>
#include <future>
#include <span>
#include <string>

#include "common/job/files.h"
#include "server/transfers/blocks.h"

namespace pdconv::server {

// A file of a download. Each chunk comes off the disk while the one before it is sent, and past the
// page cache, which would only be filled with what no one reads again.
class OutgoingFile {
 public:
  OutgoingFile(std::string path, uint64_t size);

  // Where the next chunk starts.
  uint64_t offset() const { return offset_; }
  void ReadChunk(std::string& bytes);

 private:
  std::span<const std::byte> Fetch(uint64_t offset);

  std::string path_;
  uint64_t size_;
  Descriptor file_;
  uint64_t offset_ = 0;
  Blocks blocks_;
  std::future<std::span<const std::byte>> ahead_;  // Last, since its thread uses the rest.
};

}  // namespace pdconv::server
