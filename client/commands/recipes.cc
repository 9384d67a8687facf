#include <algorithm>

#include "client/backend.h"
#include "client/commands/commands.h"
#include "client/terminal/json.h"
#include "client/terminal/output.h"
#include "common/base/text.h"

namespace pdconv::client {
namespace {

std::string FormatRecipeList(const v1::ListRecipesResponse& list) {
  size_t width = 1;
  for (const v1::Recipe& recipe : list.recipes()) width = std::max(width, recipe.name().size());
  std::string text;
  for (const v1::Recipe& recipe : list.recipes()) {
    text += fmt::format("{:{}}  {}\n", Escape(recipe.name()), width, Escape(recipe.about()));
  }
  return text;
}

}  // namespace

int RunRecipes(Session& session) {
  const Options& options = session.options;
  const auto backend = OpenBackend(session, session.signals.any);
  const v1::ListRecipesResponse list = backend->ListRecipes();
  if (options.recipe_name.empty()) {
    Print(options.json ? ToJson(list) + "\n" : FormatRecipeList(list));
    return 0;
  }
  if (std::ranges::count(list.recipes(), options.recipe_name, &v1::Recipe::name) == 0) {
    Fail(ErrorKind::kUsage, "there is no built-in recipe {}; 'pdconv recipes' lists them",
         Quote(options.recipe_name));
  }
  const v1::Recipe recipe = backend->GetRecipe(options.recipe_name);
  Print(options.json ? ToJson(recipe) + "\n" : EscapeLines(recipe.text()));
  return 0;
}

}  // namespace pdconv::client
