#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/mapping/mapping.h"
#include "common/mapping/recipe/step.h"
#include "common/mapping/tables/name_map.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

inline constexpr uint64_t kMaxRecipeBytes = kMiB;

// A parsed recipe, with those that it uses expanded in place.
struct Recipe {
  // `layout: torch`.
  bool keeps_layout = false;
  std::vector<Step> steps;
  // The names that --set can give.
  std::set<std::string> settable;
  // The rows after a line "--- !name-map |", which run after the steps.
  std::optional<NameMap> name_map;
  // The files that it uses, at any depth: each one's name from the recipe's folder, and its path.
  std::map<std::string, std::string> used_files;
};

// Whether `name` is written as a file is, and so cannot be a built-in recipe's.
bool LooksLikeRecipeFile(std::string_view name);

// Both fail with kInvalid, naming the line. An unknown name fails with kUsage. A `file` with
// `content` or `used` came from elsewhere, and uses no file of this machine.
Recipe LoadRecipe(const TextFile& file, Inputs& inputs);
Recipe LoadBuiltinRecipe(std::string_view name, Inputs& inputs);

}  // namespace pdconv
