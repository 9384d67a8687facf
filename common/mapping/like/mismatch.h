#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/mapping/like/by_name.h"
#include "common/mapping/like/fit.h"

namespace pdconv::like {

// The result of comparing a source with a target.
struct Comparison {
  const SourceIndex& source;
  const Target& target;
  Prefixes prefixes;
  Pairing pairing;
  Fits fits;
  // These are the indices of the entries that fill no key, and of the required keys that have no
  // entry.
  std::vector<uint32_t> unused;
  std::vector<uint32_t> missing;
};

// Describes how the two sides differ, with the recipe lines or flags that would make them fit.
// Returns "" if they do not differ. `recipe` is as for SuggestRecipe().
std::string DescribeMismatch(const Comparison& comparison, std::string_view recipe);

// Describes the matrices that the target leaves undecided, with the reasons and the flags that
// would decide them. Returns "" if there are none.
std::string DescribeUndecidedFits(const Comparison& comparison);

}  // namespace pdconv::like
