#include "common/stream/shared_blocks.h"

#include <algorithm>
#include <cstring>

#include "common/base/sizes.h"

namespace pdconv {

SharedBlocks::Blocks SharedBlocks::Merge(uint64_t offset, std::byte* run, uint64_t length) {
  const uint64_t start = RoundDown(offset, kBlockBytes);
  std::byte* blocks = run - (offset - start);
  const uint64_t run_end = offset + length - start;
  const uint64_t last = RoundDown(run_end - 1, kBlockBytes);

  const bool owns_first = Complete(start, blocks, offset - start, std::min(run_end, kBlockBytes));
  const bool owns_last =
      last == 0 ? owns_first : Complete(start + last, blocks + last, 0, run_end - last);
  const uint64_t begin = owns_first ? 0 : kBlockBytes;
  const uint64_t end = std::max(begin, owns_last ? last + kBlockBytes : last);
  return {start + begin, {blocks + begin, blocks + end}};
}

bool SharedBlocks::Complete(uint64_t offset, std::byte* block, uint64_t begin, uint64_t end) {
  const uint64_t size = std::min(kBlockBytes, file_size_ - offset);
  if (end - begin < size) {
    const std::lock_guard lock(mutex_);
    PartialBlock& partial = open_[offset];
    std::memcpy(&partial.bytes[begin], block + begin, end - begin);
    partial.filled += end - begin;
    if (partial.filled < size) return false;
    std::memcpy(block, partial.bytes.data(), size);
    open_.erase(offset);
  }
  // The buffer's earlier contents must not reach the disk past the end of the file.
  std::memset(block + size, 0, kBlockBytes - size);
  return true;
}

}  // namespace pdconv
