#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <span>
#include <unordered_map>

#include "common/base/sizes.h"

namespace pdconv {

// Direct writes take whole blocks, but a run starts and ends anywhere. A block that several runs
// share is collected here, and written by the run that completes it. Any thread may call.
class Seams {
 public:
  explicit Seams(uint64_t file_size) : file_size_(file_size) {}

  struct Blocks {
    uint64_t offset;
    std::span<const std::byte> bytes;
  };
  // The whole blocks to write for the run of `length` bytes at `offset`, which may be none. `run`
  // has the same offset in its block of memory, and this may write to the rest of its end blocks.
  Blocks Settle(uint64_t offset, std::byte* run, uint64_t length);

 private:
  struct Seam {
    std::array<std::byte, kBlockBytes> bytes;
    uint64_t filled = 0;
  };

  // Takes bytes [begin, end) of the block at `offset`. Returns true if `block` is now whole.
  bool Complete(uint64_t offset, std::byte* block, uint64_t begin, uint64_t end);

  uint64_t file_size_;
  std::mutex mutex_;
  std::unordered_map<uint64_t, Seam> open_;
};

}  // namespace pdconv
