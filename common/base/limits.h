// Limits that every format shares. Each is far above what real checkpoints need, and the error for
// passing one states it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "common/base/sizes.h"

namespace pdconv {

// How deeply the containers in a file may nest.
inline constexpr size_t kMaxDepth = 256;
inline constexpr size_t kMaxTensors = 1'000'000;
// How many values a walk over a file's containers may visit. A shared value counts each time.
inline constexpr uint64_t kMaxVisits = 64'000'000;
inline constexpr size_t kMaxRank = 32;
inline constexpr size_t kMaxNameBytes = 4 * kKiB;

// The largest output that an input may give. Without a limit, a tiny file could fill the disk by
// way of a stride of 0, repeated concatenation or compression.
constexpr uint64_t MaxOutputBytes(uint64_t input_bytes) {
  return std::max(16 * kGiB, 64 * input_bytes);
}

}  // namespace pdconv
