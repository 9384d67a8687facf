#pragma once

#include <string_view>
#include <vector>

#include "common/mapping/like/conventions.h"

namespace pdconv::like {

// Pairs the nth layer of the source with the nth of the target, and the tensors within a layer by
// the frameworks' conventions. The keys marked `optional` take no place in the order. Refuses at
// the first two layers that disagree, and also refuses layers that could have been swapped.
// `recipe` is as for SuggestRecipe().
Pairing PairByOrder(const SourceIndex& source, const Target& target,
                    const std::vector<bool>& optional, std::string_view recipe);

}  // namespace pdconv::like
