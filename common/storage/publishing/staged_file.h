#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>

#include "common/base/sizes.h"
#include "common/storage/posix/os.h"

namespace pdconv {

// One output file of a known size, which any threads may write at any offsets. A large file is
// written with direct I/O, bypassing the page cache. That is faster, and leaves no dirty pages to
// count against a container's memory limit. If the file system refuses direct I/O, the file is
// written through the cache, and synced often enough to bound the dirty bytes.
class StagedFile {
 public:
  // Reserves disk space for a large file. `path` names the file in errors.
  StagedFile(Descriptor file, uint64_t size, std::string path, std::string path_in_output = "");

  uint64_t size() const { return size_; }
  bool is_small() const;
  bool is_direct() const { return direct_; }

  // This is fastest for whole, aligned blocks. The file's last block may extend past size().
  void Write(uint64_t offset, std::span<const std::byte> bytes);

  // Call this after the last write. It truncates the file to size() and returns it, not yet synced.
  Descriptor Release();
  const std::string& path() const { return path_; }
  // The file's path within a folder output. It is empty if the output is a single file.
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
