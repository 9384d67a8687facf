// --like, which makes a table fit a target model. It refuses wherever the target's names, shapes
// and classes do not show how.
#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "common/mapping/options.h"
#include "common/mapping/target.h"
#include "common/storage/inputs/inputs.h"
#include "common/tensor/table.h"

namespace pdconv::like {

// The entry that an entry of the fitted table was made from.
struct Origin {
  std::string name;
  // For a fused q, k and v tensor, this is 0, 1 or 2, whichever was cut from it. Otherwise it is
  // -1.
  int third = -1;
};

// How many of a target's keys pair with a table's entries by name. Greater counts fit better.
struct PairCounts {
  size_t with_best_prefix;
  size_t without_prefix;

  auto operator<=>(const PairCounts&) const = default;
};
PairCounts CountPairs(const Table& table, const Target& target);

// Gives `table` exactly the target's names, order, shapes and dtypes, less the keys that are
// allowed to be missing. Returns the origin of each entry. `recipe` names the built-in recipe that
// ran, or is "": a recipe that an error suggests must go on using it.
std::vector<Origin> FitToTarget(Table& table, const Target& target, const LikeOptions& options,
                                std::string_view recipe, const Inputs& inputs);

}  // namespace pdconv::like
