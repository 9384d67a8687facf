#include "common/mapping/recipe/default_recipe.h"

#include <format>

#include "common/base/text.h"
#include "common/mapping/recipe/builtin.h"
#include "common/mapping/recipe/variables.h"
#include "common/storage/inputs/settings_file.h"

namespace pdconv {
namespace {

std::optional<std::string> ModelTypeOf(const MappingOptions& options, Inputs& inputs) {
  const auto field = Variables({}, options.model_folder, inputs).Field("model_type");
  return field ? std::optional(FormatValue(*field)) : std::nullopt;
}

}  // namespace

std::string BuiltinRecipeFor(const Table& table, const MappingOptions& options, Inputs& inputs) {
  if (!options.recipe.empty()) return options.recipe;
  if (options.recipe_file || options.name_map || options.layers ||
      table.layout == Layout::kPaddle) {
    return "";
  }
  const std::string_view recipe = RecipeForModelType(ModelTypeOf(options, inputs).value_or(""));
  return std::string(recipe.empty() ? kDefaultRecipe : recipe);
}

void ExplainDefaultRecipe(const std::string& recipe, Table& table, const MappingOptions& options,
                          Inputs& inputs) {
  if (recipe != kDefaultRecipe) {
    table.notes.push_back(std::format(
        "used the recipe {} for the model_type in config.json, which gives PaddleNLP's names",
        Quote(recipe)));
    return;
  }
  const std::optional<std::string> type = ModelTypeOf(options, inputs);
  const bool needs_family = options.output_format == "paddlenlp" &&
                            HasSettings(options.model_folder, kModelConfig, inputs);
  if (!type && !needs_family) return;
  const std::string lack = type ? "no built-in recipe serves the model_type " + Quote(*type)
                                : "config.json has no model_type";
  if (options.output_format == "paddlenlp") {
    Refuse(
        "{}, so PaddleNLP's names are unknown; the known types are: {}. If the model is built "
        "like one of these, name its recipe with --recipe. Otherwise print the nearest with "
        "'pdconv recipes NAME', edit it, and give it with --recipe FILE; or keep the names with "
        "--recipe {}",
        lack, Join(KnownModelTypes(), ", "), kDefaultRecipe);
  }
  table.notes.push_back(std::format("{}; used {}", lack, Quote(kDefaultRecipe)));
}

}  // namespace pdconv
