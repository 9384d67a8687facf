#include "common/mapping/mapping.h"

#include <algorithm>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/edit/layer_kinds.h"
#include "common/mapping/recipe/actions.h"
#include "common/mapping/recipe/builtin.h"
#include "common/mapping/recipe/default_recipe.h"
#include "common/mapping/recipe/recipe.h"
#include "common/mapping/tables/layer_list.h"
#include "common/mapping/tables/text_file.h"

namespace pdconv {
namespace {

Recipe ChooseRecipe(Table& table, const MappingOptions& options, Inputs& inputs) {
  if (options.recipe_file) return LoadRecipe(*options.recipe_file, inputs);
  if (options.name_map) {
    return {.name_map = NameMap{options.name_map->path,
                                ReadText(*options.name_map, kMaxNameMapBytes, inputs)}};
  }
  const std::string builtin = BuiltinRecipeFor(table, options, inputs);
  if (builtin.empty()) return {};
  if (options.recipe.empty()) ExplainDefaultRecipe(builtin, table, options, inputs);
  return LoadBuiltinRecipe(builtin, inputs);
}

void CheckSetNames(const MappingOptions& options, const Recipe& recipe) {
  for (const auto& [name, value] : options.set) {
    if (recipe.settable.contains(name)) continue;
    Fail(ErrorKind::kUsage, "--set: the recipe has no variable {}{}", Quote(name),
         NearestNamesHint(name, {recipe.settable.begin(), recipe.settable.end()}));
  }
}

Step FlagStep(const std::string& flag, const std::vector<std::string>& patterns, Action action) {
  Step step{.origin = flag, .label = flag, .actions = {std::move(action)}};
  try {
    for (const std::string& pattern : patterns) step.match.emplace_back(pattern);
  } catch (const Error& error) {
    Fail(ErrorKind::kUsage, "{}: {}", flag, error.what());
  }
  return step;
}

std::vector<Step> FlagSteps(const MappingOptions& options) {
  std::vector<Step> steps;
  steps.push_back(FlagStep("--drop", options.drop, DropAction()));
  steps.push_back(FlagStep("--keep", options.keep, KeepAction()));
  steps.push_back(FlagStep("--transpose", options.transpose, TransposeAction()));
  steps[2].except = steps[1].match;
  if (options.dtype) {
    steps.push_back(FlagStep("--dtype", {"*"}, PrecisionAction(*options.dtype)));
    steps.back().optional = true;
  }
  return steps;
}

void NoteUncastBatchNorm(Table& table, DType dtype) {
  const size_t count = std::ranges::count_if(table.entries, [&](const Entry& entry) {
    return IsFloating(entry.tensor.dtype()) && entry.tensor.dtype() != dtype &&
           entry.layer == LayerKind::kBatchNorm;
  });
  if (count != 0)
    table.notes.push_back("--dtype left " + Count(count, "BatchNorm tensor") + " alone");
}

}  // namespace

std::string DefaultOutputFormat(const MappingOptions& options, const FileSystem& files) {
  if (options.name_map) return "fluid";
  if (options.layers) return "v1";
  if (const std::optional<TextFile>& file = options.recipe_file) {
    if (file->content) return std::string(RecipeHeader(*file->content, "format"));
    // Loading the recipe reports a missing file. A client may check a request for another machine.
    if (!files.Status(file->path)) return "";
    const SourcePtr source = Inputs(files).Open(file->path);
    return std::string(
        RecipeHeader(ReadBytes(*source, 0, std::min(source->size(), kMaxRecipeBytes)), "format"));
  }
  if (options.recipe.empty()) return "";
  return std::string(RecipeHeader(BuiltinRecipeText(options.recipe, ErrorKind::kUsage), "format"));
}

AppliedMapping ApplyMapping(Table& table, const MappingOptions& options, Inputs& inputs) {
  const std::vector<Step> flags = FlagSteps(options);
  const Recipe recipe = ChooseRecipe(table, options, inputs);
  CheckSetNames(options, recipe);
  for (Entry& entry : table.entries) entry.sources.assign(1, entry.name);

  Variables variables(options.set, options.model_folder, inputs);
  Workspace tensors(table, inputs);
  RecognizeLayers(tensors);
  RunSteps(recipe.steps, tensors, variables);
  if (recipe.name_map) ApplyNameMap(*recipe.name_map, recipe.keeps_layout, tensors);
  if (options.layers) {
    // The list's own format holds only float32.
    ApplyLayerList(options.layers->path, ReadText(*options.layers, kMaxNameMapBytes, inputs),
                   /*to_float32=*/!options.dtype, tensors);
  }
  RunSteps(flags, tensors, variables);
  tensors.Close();

  if (!table.config_fields.empty() && options.output_format != "paddlenlp") {
    table.notes.emplace_back(
        "these weights need changes to config.json, which only --format paddlenlp writes");
  }
  if (options.dtype) NoteUncastBatchNorm(table, *options.dtype);
  return {recipe.keeps_layout, std::string(options.layers ? kLayerListHint : ""),
          recipe.used_files};
}

}  // namespace pdconv
