#include "common/mapping/recipe/builtin.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/mapping/mapping.h"

namespace pdconv {
namespace {

struct RecipeSource {
  std::string_view name;
  std::string_view text;
};

constexpr RecipeSource kRecipeSources[] = {
#include "builtin_recipes.inc"
};

std::string_view Unwrapped(std::string_view text, std::string_view marks) {
  text = Trimmed(text);
  const bool wrapped = text.size() >= 2 && marks.find(text.front()) != std::string_view::npos;
  return wrapped ? text.substr(1, text.size() - 2) : text;
}

std::vector<std::string_view> ModelTypesOf(const RecipeSource& recipe) {
  const std::string_view list = Unwrapped(RecipeHeader(recipe.text, "model_types"), "[");
  if (list.empty()) return {};
  std::vector<std::string_view> types = SplitAt(list, ',');
  for (std::string_view& type : types) type = Unwrapped(type, "\"'");
  return types;
}

}  // namespace

std::string_view RecipeHeader(std::string_view text, std::string_view key) {
  for (text = WithoutByteOrderMark(text); !text.empty();) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const size_t colon = line.find(':');
    if (colon == std::string_view::npos || line.starts_with(' ') ||
        Unwrapped(line.substr(0, colon), "\"'") != key) {
      continue;
    }
    const std::string_view value = line.substr(colon + 1);
    return Unwrapped(value.substr(0, value.find(" #")), "\"'");
  }
  return {};
}

std::vector<BuiltinRecipe> BuiltinRecipes() {
  std::vector<BuiltinRecipe> recipes;
  for (const auto& [name, text] : kRecipeSources) {
    recipes.push_back({name, std::string(RecipeHeader(text, "about")), text});
  }
  std::ranges::sort(recipes, {}, &BuiltinRecipe::name);
  return recipes;
}

std::string_view BuiltinRecipeText(std::string_view name, ErrorKind kind) {
  std::vector<std::string_view> names;
  for (const RecipeSource& recipe : kRecipeSources) {
    if (recipe.name == name) return recipe.text;
    names.push_back(recipe.name);
  }
  Fail(kind, "there is no built-in recipe {}; name a .yaml file or one of: {}", Quote(name),
       Join(names, ", "));
}

std::string_view RecipeForModelType(std::string_view model_type) {
  for (const RecipeSource& recipe : kRecipeSources) {
    if (std::ranges::count(ModelTypesOf(recipe), model_type) != 0) return recipe.name;
  }
  return {};
}

std::vector<std::string> KnownModelTypes() {
  std::vector<std::string> types;
  for (const RecipeSource& recipe : kRecipeSources) {
    for (const std::string_view type : ModelTypesOf(recipe)) types.emplace_back(type);
  }
  std::ranges::sort(types);
  return types;
}

}  // namespace pdconv
