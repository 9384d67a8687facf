#include "common/mapping/like/base_recipe.h"

#include "common/mapping/builtin.h"
#include "common/mapping/variables.h"

namespace pdconv::like {

std::string BuiltinRecipeFor(const Table& table, const MappingOptions& options, Inputs& inputs) {
  if (!options.recipe.empty()) return options.recipe;
  if (options.recipe_file || options.name_map || options.layers ||
      table.layout == Layout::kPaddle) {
    return "";
  }
  const auto type = Variables({}, options.model_folder, inputs).Field("model_type");
  const std::string_view recipe = RecipeForModelType(type ? FormatValue(*type) : "");
  return std::string(recipe.empty() ? kDefaultRecipe : recipe);
}

Table AfterBase(Table table, MappingOptions options, Inputs& inputs) {
  options.transpose = options.keep = options.drop = {};
  options.dtype.reset();
  ApplyMapping(table, options, inputs);
  return table;
}

}  // namespace pdconv::like
