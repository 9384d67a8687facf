#include "common/mapping/recipe/default_recipe.h"

#include <format>
#include <optional>
#include <string>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/recipe/builtin.h"

namespace pdconv {
namespace {

std::optional<std::string> ModelTypeOf(ModelConfig& config) {
  return config.Field("model_type").transform(FormatValue);
}

}  // namespace

std::shared_ptr<const RecipeDocument> RecipeOfFamily(ModelConfig& config) {
  std::optional<RecipeDocument> recipe = ModelTypeOf(config).and_then(RecipeForModelType);
  return recipe ? std::make_shared<RecipeDocument>(*std::move(recipe)) : nullptr;
}

void ExplainDefaultRecipe(const RecipeDocument* family, ModelConfig& config,
                          bool output_carries_config, Table& table) {
  if (family != nullptr) {
    table.notes.push_back(std::format(
        "used the recipe {} for the model_type in config.json, which gives PaddleNLP's names",
        Quote(family->path)));
    return;
  }
  const std::optional<std::string> type = ModelTypeOf(config);
  const std::string lack = type ? "no built-in recipe serves the model_type " + Quote(*type)
                                : "config.json has no model_type";
  if (output_carries_config && config.Exists()) {
    Refuse(
        "{}, so PaddleNLP's names are unknown; the known types are: {}. If the model is built "
        "like one of these, name its recipe with --recipe. Otherwise print the nearest with "
        "'pdconv recipes NAME', edit it, and give it with --recipe FILE; or keep the names with "
        "--recipe {}",
        lack, Join(KnownModelTypes(), ", "), kDefaultRecipe);
  }
  if (type) table.notes.push_back(std::format("{}; used {}", lack, Quote(kDefaultRecipe)));
}

}  // namespace pdconv
