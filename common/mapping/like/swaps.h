// If a port declares two layers of the same shapes in the other order, pairing by position is wrong
// and no shape shows it. This file finds the places where that could have happened.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace pdconv::like {

// The source's layer and the target's layer at one position. Their names end in a dot.
struct LayerPair {
  std::string_view source;
  std::string_view target;
  // This is a hash of the layer's shapes, so it is equal for layers that could be mistaken for each
  // other.
  uint64_t signature = 0;
  // This is true of a normalization or an activation, for example.
  bool holds_only_vectors = false;
};

// Returns the indices, in order, of the layers that could have been swapped. Such a layer, or a
// block that holds it, has a sibling of the same shapes, and neither the numbers nor the words in
// the two sides' names confirm which is which.
std::vector<size_t> FindSwappable(const std::vector<LayerPair>& layers);

}  // namespace pdconv::like
