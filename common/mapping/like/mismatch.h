#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/mapping/like/by_name.h"
#include "common/mapping/like/fit.h"

namespace pdconv::like {

// All that is known once the keys are paired.
struct Comparison {
  const SourceIndex& source;
  const Target& target;
  Prefixes prefixes;
  Pairing pairing;
  Fits fits;
  // Entries that no key takes, and keys that need an entry and have none.
  std::vector<uint32_t> unused;
  std::vector<uint32_t> missing;
};

// The differences both ways, with the recipe lines or flags that would mend them; or "" if there is
// none. `recipe` is as for SuggestRecipe().
std::string DescribeMismatch(const Comparison& comparison, std::string_view recipe);

// The matrices that the target leaves undecided, with the reasons and the flags; or "".
std::string DescribeUndecidedFits(const Comparison& comparison);

}  // namespace pdconv::like
