#include <algorithm>

#include "common/base/text.h"
#include "common/job/jobs.h"
#include "common/mapping/mapping.h"

namespace pdconv {
namespace {

v1::Recipe WithoutText(const BuiltinRecipe& builtin) {
  v1::Recipe recipe;
  recipe.set_name(std::string(builtin.name));
  recipe.set_about(builtin.About());
  return recipe;
}

}  // namespace

v1::ListRecipesResponse ListRecipes() {
  v1::ListRecipesResponse list;
  for (const BuiltinRecipe& builtin : BuiltinRecipes()) *list.add_recipes() = WithoutText(builtin);
  return list;
}

v1::Recipe GetRecipe(const std::string& name) {
  const std::vector<BuiltinRecipe> builtins = BuiltinRecipes();
  const auto found = std::ranges::find(builtins, name, &BuiltinRecipe::name);
  if (found == builtins.end()) {
    Fail(ErrorKind::kUsage, "there is no built-in recipe {}; 'pdconv recipes' lists them",
         Quote(name));
  }
  v1::Recipe recipe = WithoutText(*found);
  recipe.set_text(std::string(found->text));
  return recipe;
}

}  // namespace pdconv
