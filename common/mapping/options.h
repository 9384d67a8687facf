// What a caller asks of Map().
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/sizes.h"
#include "common/tensor/dtype.h"

namespace pdconv {

// The most YAML that a recipe may have, counting the recipes that it uses.
inline constexpr uint64_t kMaxRecipeBytes = kMiB;

// A recipe, a name map, a layer list or a target, as a request names it.
struct TextFile {
  std::string path;
  // If this is absent, the file is read from `path`.
  std::optional<std::string> content;
  // A recipe from another machine comes with the files that it uses. The path of each is relative
  // to the recipe's folder.
  std::vector<TextFile> used;
};

// A recipe that has been read and parsed as YAML. ReadRecipe() and ReadBuiltinRecipe() make one.
struct RecipeDocument;

// How a table is paired with the target of --like.
struct LikeOptions {
  bool by_order = false;
  // The target's keys that match one of these patterns need no source.
  std::vector<std::string> allow_missing;
};

struct MappingOptions {
  // At most one of these three is set. With none, Map() chooses a built-in recipe.
  std::shared_ptr<const RecipeDocument> recipe;
  std::optional<TextFile> name_map;
  std::optional<TextFile> layers;

  // The flags of the same names.
  std::map<std::string, std::string> set;
  std::vector<std::string> transpose;
  std::vector<std::string> keep;
  std::vector<std::string> drop;
  std::optional<DType> dtype;
  LikeOptions like;
  bool emit_map = false;

  // The nested table that the input was taken from. An emitted map tells its user to repeat it.
  std::string select;
  // The folder that holds the input's config.json, or "" if there is none.
  std::string model_folder;
  // Whether the output's format writes a config.json beside the weights.
  bool output_carries_config = false;
};

}  // namespace pdconv
