#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <span>
#include <unordered_map>

#include "common/base/sizes.h"

namespace pdconv {

// Direct writes take whole disk blocks, but a run of output bytes starts and ends anywhere. A block
// that several runs share is collected here, and is written with the run that completes it. Any
// thread may call.
class SharedBlocks {
 public:
  explicit SharedBlocks(uint64_t file_size) : file_size_(file_size) {}

  struct Blocks {
    uint64_t offset;
    std::span<const std::byte> bytes;
  };
  // Takes the run of `length` bytes that belongs at `offset`, and returns the whole blocks that can
  // now be written, which may be none. `run` must lie at the same place in a block of memory as
  // `offset` does in a block of the file, since this fills in the rest of its first and last block.
  Blocks Merge(uint64_t offset, std::byte* run, uint64_t length);

 private:
  struct PartialBlock {
    std::array<std::byte, kBlockBytes> bytes;
    uint64_t filled = 0;
  };

  // Takes bytes [begin, end) of the block at `offset`. Returns true if `block` is now whole.
  bool Complete(uint64_t offset, std::byte* block, uint64_t begin, uint64_t end);

  uint64_t file_size_;
  std::mutex mutex_;
  std::unordered_map<uint64_t, PartialBlock> open_;
};

}  // namespace pdconv
