#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>

#include "common/base/sizes.h"
#include "common/storage/posix/os.h"

namespace pdconv {

// One output file of a known size, written at any offsets by any threads. A large file is written
// directly, past the page cache: that is faster, and leaves no dirty pages to count against a
// container's limit. Where that is refused, it is written buffered with the dirty bytes bounded.
class StagedFile {
 public:
  // Reserves the space. `path` names the file in errors.
  StagedFile(Descriptor file, uint64_t size, std::string path, std::string path_in_output = "");

  uint64_t size() const { return size_; }
  bool is_small() const;
  bool is_direct() const { return direct_; }

  // Fastest for whole aligned blocks, of which the last may run past size().
  void Write(uint64_t offset, std::span<const std::byte> bytes);

  // After the last write: cuts the file to its size and gives it up, unsynced.
  Descriptor Release();
  const std::string& path() const { return path_; }
  // Empty for an output that is one file.
  const std::string& path_in_output() const { return path_in_output_; }

 private:
  void WriteBuffered(uint64_t offset, std::span<const std::byte> bytes);

  Descriptor file_;
  uint64_t size_;
  std::string path_;
  std::string path_in_output_;
  std::atomic<bool> direct_ = false;
  std::mutex flush_mutex_;
  uint64_t dirty_bytes_ = 0;
};

}  // namespace pdconv
