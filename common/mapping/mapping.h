// Turns the table of an input into the table of an output. A mapping edits only names and lazy
// views, so it reads no tensor's values.
//
// Code outside this folder includes only this header, options.h and target.h. Each subfolder may
// include the last two, and the subfolders before it in this list:
//
//   edit/     name patterns, the edits to one tensor, and the last checks on a table
//   tables/   name maps and layer lists
//   recipe/   the recipe language, the flags and the built-in recipes
//   like/     fitting a table to a target model, and --emit-map
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/mapping/options.h"
#include "common/mapping/target.h"
#include "common/storage/inputs/inputs.h"
#include "common/tensor/table.h"

namespace pdconv {

// The files that a recipe uses, at any depth. Each one's name, relative to the recipe's folder,
// leads to the path that it was read from.
using UsedRecipes = std::map<std::string, std::string>;

struct MappedTable {
  // Its `layout` is the one that the output has.
  Table table;
  // What --emit-map is to write, if the options ask for it.
  std::string emitted_map;
  UsedRecipes used_recipes;
};

// Applies the recipe, name map or layer list, then the flags, and then fits the result to `target`
// unless that is null. Refuses a result that is empty, that holds a tensor with a problem, or in
// which a matrix is undecided. Fails with kUsage if a flag is malformed or --set names no variable.
MappedTable Map(Table table, const MappingOptions& options, const Target* target, Inputs& inputs);

// Whether `name` is spelled as a path is. No built-in recipe has such a name.
bool LooksLikeRecipeFile(std::string_view name);

// Fails with kInvalid, naming the line, if the file is not YAML. Map() checks its steps. A `file`
// that has `content` or `used` came from another machine, and may use no file of this one.
std::shared_ptr<const RecipeDocument> ReadRecipe(const TextFile& file, Inputs& inputs);
// Fails with kUsage on an unknown name.
std::shared_ptr<const RecipeDocument> ReadBuiltinRecipe(std::string_view name);

// The output format that the recipe's `format` key names, or "".
std::string FormatOfRecipe(const RecipeDocument& recipe);
// The same for a caller that has no memory budget. It looks only at the start of the file, and
// returns nothing if the YAML goes on beyond that or is faulty. A missing file names no format.
std::optional<std::string> PeekFormatOfRecipe(const TextFile& file, const FileSystem& files);

// Compiles the recipe, as Map() would, and fails as it would.
UsedRecipes RecipesUsedBy(const RecipeDocument& recipe, Inputs& inputs);

struct BuiltinRecipe {
  std::string_view name;
  std::string_view text;

  // Parses the text, and returns the line that says what the recipe is for.
  std::string About() const;
};
// Returns them sorted by name.
std::vector<BuiltinRecipe> BuiltinRecipes();

}  // namespace pdconv
