#pragma once

#include <cstdint>
#include <future>
#include <string>
#include <string_view>

#include "common/storage/publishing/staged_file.h"
#include "server/transfers/blocks.h"

namespace pdconv::server {

// A file of an upload. Each chunk goes to the disk while the next one arrives.
class IncomingFile {
 public:
  // Unless it resumes one, it makes the file and the folders above it.
  IncomingFile(const std::string& path, uint64_t size, bool resume);

  const std::string& path() const { return file_.path(); }
  uint64_t size() const { return file_.size(); }

  // `bytes` is at most one chunk. A failure may be reported by any later call.
  void Write(uint64_t offset, std::string_view bytes);
  // Waits for what was written, but does not sync it.
  void Flush();
  void Close();

 private:
  StagedFile file_;
  Blocks blocks_;
  std::future<void> writing_;  // Last, since its thread uses the rest.
};

}  // namespace pdconv::server
