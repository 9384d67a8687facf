#pragma once

#include <string_view>
#include <vector>

#include "common/mapping/like/conventions.h"

namespace pdconv::like {

// Pairs the nth layer of each side, and the tensors within a layer by convention. Keys marked
// `optional` take no place in the order. Refuses at the first layers that disagree, and layers that
// could be swapped. `recipe` is as for SuggestRecipe().
Pairing PairByOrder(const SourceIndex& source, const Target& target,
                    const std::vector<bool>& optional, std::string_view recipe);

}  // namespace pdconv::like
