// Moves the files of a transfer between the network and the disk, in order. The disk works on a
// background thread while the caller handles the next chunk. Large files bypass the page cache,
// which would only fill with bytes that are not read again soon.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/sizes.h"
#include "common/base/worker_thread.h"
#include "common/storage/posix/os.h"
#include "common/storage/publishing/staged_file.h"

namespace pdconv {

// Memory with the alignment that direct reads and writes need.
class AlignedBuffer {
 public:
  // The first `size` bytes, rounded up to whole blocks. The buffer grows if it has to.
  std::span<std::byte> Blocks(uint64_t size);

 private:
  struct alignas(kBlockBytes) Block {
    std::array<std::byte, kBlockBytes> bytes;
  };

  std::vector<Block> blocks_;
};

// Writes one file after another. For one thread. A failed write may be reported by any later call.
class SequentialWriter {
 public:
  // Each write to the disk takes one buffer. A single buffer is enough if the caller appends whole
  // buffers, because its own copy of the next bytes then serves as the second.
  SequentialWriter(size_t buffer_bytes, size_t buffer_count)
      : buffer_bytes_(buffer_bytes), buffers_(buffer_count) {}

  // Goes on at `offset` in `file`. The previous file must have been flushed or abandoned, and this
  // one must stay alive until it has been too, or until the writer is destroyed.
  void Begin(StagedFile& file, uint64_t offset);
  void Append(std::string_view bytes);
  // Writes all that was appended and waits for it, but does not sync it.
  void Flush();
  // Forgets what was not yet written, and any failure to write.
  void Abandon() noexcept;

 private:
  // Takes the bytes gathered so far out of the current buffer, ready to be written.
  std::span<const std::byte> TakeFilled();

  const size_t buffer_bytes_;
  std::vector<AlignedBuffer> buffers_;
  size_t current_ = 0;
  size_t filled_ = 0;
  StagedFile* file_ = nullptr;
  // Where in the file the current buffer belongs.
  uint64_t offset_ = 0;
  WorkerThread disk_;
};

// Reads one file after another, in chunks. For one thread.
class SequentialReader {
 public:
  explicit SequentialReader(size_t chunk_bytes) : chunk_bytes_(chunk_bytes) {}

  // Starts at the beginning of a file of `size` bytes. The previous one must have been read whole.
  void Begin(std::string path, uint64_t size);
  // Where the next chunk starts.
  uint64_t offset() const { return offset_; }
  void ReadChunk(std::string& bytes);

 private:
  void Fetch();

  const size_t chunk_bytes_;
  std::string path_;
  Descriptor file_;
  uint64_t size_ = 0;
  uint64_t offset_ = 0;
  AlignedBuffer buffer_;
  // The chunk at `offset_`, once `disk_` is idle.
  std::span<std::byte> fetched_;
  WorkerThread disk_;
};

}  // namespace pdconv
