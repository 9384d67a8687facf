#pragma once

#include <cstdint>
#include <vector>

#include "common/mapping/like/mismatch.h"
#include "common/mapping/like/renames.h"

namespace pdconv::like {

// Unused entries that are likely the missing keys under other names. Only ever a suggestion.
struct LikelyPairs {
  // The fewest renames that pair them.
  std::vector<Rename> renames;
  // What is left of Comparison::unused and Comparison::missing.
  std::vector<uint32_t> unused;
  std::vector<uint32_t> missing;
};

LikelyPairs FindLikelyPairs(const Comparison& comparison);

}  // namespace pdconv::like
