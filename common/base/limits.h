// Limits that every format shares. Each is far above real use, and is named in its error.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "common/base/sizes.h"

namespace pdconv {

inline constexpr size_t kMaxDepth = 256;
inline constexpr size_t kMaxTensors = 1'000'000;
inline constexpr uint64_t kMaxVisits = 64'000'000;
inline constexpr size_t kMaxRank = 32;
inline constexpr size_t kMaxNameBytes = 4 * kKiB;

// How far stride 0, repeated concatenation or compression may expand an input.
constexpr uint64_t MaxOutputBytes(uint64_t input_bytes) {
  return std::max(16 * kGiB, 64 * input_bytes);
}

}  // namespace pdconv
