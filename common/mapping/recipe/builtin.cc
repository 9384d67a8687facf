#include "common/mapping/recipe/builtin.h"

#include <algorithm>
#include <ranges>

#include "common/base/text.h"

namespace pdconv {
namespace {

constexpr EmbeddedRecipe kEmbeddedRecipes[] = {
#include "builtin_recipes.inc"
};

constexpr std::string_view kModelTypesKey = "model_types";

std::vector<std::string> ModelTypesOf(const RecipeDocument& recipe) {
  const Yaml* types = recipe.root.Find(kModelTypesKey);
  return types != nullptr ? types->Texts() : std::vector<std::string>();
}

}  // namespace

std::span<const EmbeddedRecipe> EmbeddedRecipes() { return kEmbeddedRecipes; }

std::string_view BuiltinRecipeText(std::string_view name, ErrorKind kind) {
  const auto* found = std::ranges::find(kEmbeddedRecipes, name, &EmbeddedRecipe::name);
  if (found != std::end(kEmbeddedRecipes)) return found->text;
  Fail(kind, "there is no built-in recipe {}; name a .yaml file or one of: {}", Quote(name),
       Join(EmbeddedRecipes() | std::views::transform(&EmbeddedRecipe::name), ", "));
}

RecipeDocument ParseBuiltinRecipe(std::string_view name) {
  RecipeDocument recipe{.path = std::string(name),
                        .is_builtin = true,
                        .text = std::string(BuiltinRecipeText(name, ErrorKind::kUsage))};
  recipe.root = ParseRecipeYaml(recipe.text, recipe.path, recipe.budget_left);
  return recipe;
}

std::optional<RecipeDocument> RecipeForModelType(std::string_view model_type) {
  for (const auto& [name, text] : kEmbeddedRecipes) {
    // Parsing every recipe would add much to the time of a small conversion. A recipe whose text
    // lacks one of the two words cannot list the type, so it is not parsed.
    if (!text.contains(kModelTypesKey) || !text.contains(model_type)) continue;
    RecipeDocument recipe = ParseBuiltinRecipe(name);
    if (std::ranges::contains(ModelTypesOf(recipe), model_type)) return recipe;
  }
  return std::nullopt;
}

std::vector<std::string> KnownModelTypes() {
  std::vector<std::string> types;
  for (const EmbeddedRecipe& recipe : kEmbeddedRecipes) {
    types.append_range(ModelTypesOf(ParseBuiltinRecipe(recipe.name)));
  }
  std::ranges::sort(types);
  return types;
}

}  // namespace pdconv
