// Pairing by position is wrong, with no shape to show it, if a port declares two layers of one
// shape in the other order. This finds where that could have happened.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace pdconv::like {

// Two layers at one position. Their names end in a dot.
struct LayerPair {
  std::string_view source;
  std::string_view target;
  // Equal for layers that could stand in for each other.
  uint64_t signature = 0;
  // It holds only vectors, as a normalization or an activation does.
  bool holds_only_vectors = false;
};

// The indices, in order, of layers that could be swapped: alone or within a block, they have a
// sibling of the same shapes, and neither the numbers nor the words of both sides' names confirm
// which is which.
std::vector<size_t> FindSwappable(const std::vector<LayerPair>& layers);

}  // namespace pdconv::like
