// The first of a recipe's two stages: its text, parsed as YAML. recipe.h has the second.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/mapping/options.h"
#include "common/mapping/recipe/yaml.h"
#include "common/mapping/tables/name_map.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

// In a recipe file, everything after this line is a name map.
inline constexpr std::string_view kNameMapMarker = "\n--- !name-map |\n";

// What is left of the limit that a recipe shares with all the recipes that it uses.
struct RecipeBudget {
  size_t text_bytes = kMaxRecipeBytes;
  // Aliases can make the parsed tree far larger than the text, so it is counted too.
  size_t tree_bytes = kMaxRecipeBytes;
};

struct RecipeDocument {
  // The path of a file, or the name of a built-in recipe.
  std::string path;
  bool is_builtin = false;
  // The YAML, without the name map that may follow it.
  std::string text;
  Yaml root;
  std::optional<NameMap> name_map;
  // This is set if the recipe came from another machine. It may then use only these files.
  std::optional<std::vector<TextFile>> sent_files;
  RecipeBudget budget_left;

  // The text under a key of the top level, or "" if there is none.
  std::string TextAt(std::string_view key) const;
};

// Whether `name` is spelled as a path is, and so does not name a built-in recipe.
bool IsRecipePath(std::string_view name);

// Parses the YAML of one recipe, and takes its size from `budget`. Fails with kInvalid.
Yaml ParseRecipeYaml(const std::string& text, std::string_view path, RecipeBudget& budget);

// Fails with kInvalid if the file is not text, is too large, or is not YAML.
RecipeDocument ReadRecipeFile(const TextFile& file, Inputs& inputs);

// Like ReadRecipeFile(), but takes little memory whatever the file holds, and leaves out the name
// map. Returns nothing if the YAML is long or faulty.
std::optional<RecipeDocument> ReadShortRecipeFile(const TextFile& file, const FileSystem& files);

}  // namespace pdconv
