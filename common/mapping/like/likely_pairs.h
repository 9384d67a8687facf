#pragma once

#include <cstdint>
#include <vector>

#include "common/mapping/like/mismatch.h"
#include "common/mapping/like/renames.h"

namespace pdconv::like {

// The unused entries that are likely to be the missing keys under other names. They are only ever
// suggested to the user, and never applied.
struct LikelyPairs {
  // These renames would pair them. One rename covers a whole prefix wherever it can.
  std::vector<Rename> renames;
  // These items of Comparison::unused and Comparison::missing are in no likely pair.
  std::vector<uint32_t> unused;
  std::vector<uint32_t> missing;
};

LikelyPairs FindLikelyPairs(const Comparison& comparison);

}  // namespace pdconv::like
