#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/base/sizes.h"
#include "common/storage/publishing/staged_file.h"

namespace pdconv::server {

// A buffer that direct reads and writes accept.
class Blocks {
 public:
  // Whole blocks, enough for `size` bytes.
  std::span<std::byte> Covering(uint64_t size) {
    blocks_.resize(CeilDiv(size, kBlockBytes));
    return std::as_writable_bytes(std::span(blocks_));
  }

 private:
  struct alignas(kBlockBytes) Block {
    std::array<std::byte, kBlockBytes> bytes;
  };

  std::vector<Block> blocks_;
};

}  // namespace pdconv::server
