#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/storage/inputs/inputs.h"
#include "common/tensor/table.h"

namespace pdconv {

// A recipe, name map or layer list, as the user saved it.
struct TextFile {
  std::string path;
  // If absent, the file is read from `path`.
  std::optional<std::string> content;
  // For a recipe from another machine: the files that it uses, named as in Recipe::used_files.
  std::vector<TextFile> used;
};

struct MappingOptions {
  // At most one of these four is set.
  std::string recipe;
  std::optional<TextFile> recipe_file;
  std::optional<TextFile> name_map;
  std::optional<TextFile> layers;

  std::map<std::string, std::string> set;
  std::vector<std::string> transpose;
  std::vector<std::string> keep;
  std::vector<std::string> drop;
  std::optional<DType> dtype;

  // The input's Checkpoint::model_folder, where config.json is.
  std::string model_folder;
  // The format that will be written.
  std::string output_format;
};

// The output format that the options imply when nothing else does, or "".
// A recipe file may declare one, so the start of one that lacks `content` is read from `files`.
std::string DefaultOutputFormat(const MappingOptions& options, const FileSystem& files);

// What FinishMapping() must know of the recipe or table that ran.
struct AppliedMapping {
  // The recipe says `layout: torch`, so no matrix needs a decision.
  bool keeps_layout = false;
  // Ends the error on undecided matrices.
  std::string undecided_hint;
  // As Recipe::used_files.
  std::map<std::string, std::string> used_files;
};

// Rewrites `table` by the recipe or table, then the flags. Moves no data.
AppliedMapping ApplyMapping(Table& table, const MappingOptions& options, Inputs& inputs);

// The last word before writing. Refuses undecided matrices (with the flags to paste), entries with
// a problem and an empty table. Leaves `table.layout` as the layout that the output has.
void FinishMapping(Table& table, const AppliedMapping& applied);

struct BuiltinRecipe {
  std::string_view name;
  std::string about;
  std::string_view text;
};
// Sorted by name.
std::vector<BuiltinRecipe> BuiltinRecipes();

}  // namespace pdconv
