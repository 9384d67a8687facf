// --like: makes a table fit a target model. Where the target's metadata cannot tell how, it
// refuses.
#pragma once

#include <string>
#include <vector>

#include "common/mapping/mapping.h"
#include "common/mapping/target.h"

namespace pdconv::like {

struct LikeOptions {
  bool by_order = false;
  // Patterns of keys that may have no source.
  std::vector<std::string> allow_missing;
};

// The entry of the table before FitToTarget() that one after it was made from.
struct Origin {
  std::string name;
  // 0, 1 or 2 for a third of its rows.
  int third = -1;
};

// Before ApplyMapping(): where `options` leave the recipe to config.json, keeps that recipe only if
// its names suit the target better than the source's own. Leaves the dtypes to the target.
void SuitOptionsToTarget(Table& table, const Target& target, MappingOptions& options,
                         Inputs& inputs);

// Between ApplyMapping() and FinishMapping(): gives `table` exactly the target's names, order,
// shapes and dtypes, but for keys that are allowed to be missing. `recipe` is the built-in that
// ran, if any. Returns an origin for each entry.
std::vector<Origin> FitToTarget(Table& table, const Target& target, const LikeOptions& options,
                                std::string_view recipe);

}  // namespace pdconv::like
