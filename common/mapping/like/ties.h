// Tensors that have several names, on either side.
#pragma once

#include <cstdint>
#include <vector>

#include "common/mapping/like/conventions.h"

namespace pdconv::like {

// Gives all the keys of one parameter the same part, and takes a tensor from any other parameter
// that has it only by convention. Refuses keys that the target ties and the source holds apart,
// since Paddle would keep only the last.
void ShareWithinParameters(const SourceIndex& source, const Target& target, Pairing& pairing);

struct Unused {
  // Entries of which some values would be lost.
  std::vector<uint32_t> entries;
  // Entries that are only another name for one that is used.
  std::vector<uint32_t> aliases;
};
// BatchNorm's counters are in neither list.
Unused FindUnused(const Table& source, const Pairing& pairing);

}  // namespace pdconv::like
