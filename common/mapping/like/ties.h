// Handles tied tensors: those that have several names in the source or in the target.
#pragma once

#include <cstdint>
#include <vector>

#include "common/mapping/like/conventions.h"

namespace pdconv::like {

// Fills all the keys of one parameter from the same entry. If two different parameters would be
// filled from one entry, the one that only a convention paired with it is left unpaired. Refuses
// keys that the target ties but the source stores apart, since Paddle would load only the last of
// them.
void ShareWithinParameters(const SourceIndex& source, const Target& target, Pairing& pairing);

struct Unused {
  // Some or all of the values of these entries would be lost.
  std::vector<uint32_t> entries;
  // Each of these is only another name for an entry that is used.
  std::vector<uint32_t> aliases;
};
// BatchNorm's counts of batches are in neither list.
Unused FindUnused(const Table& source, const Pairing& pairing);

}  // namespace pdconv::like
