#include <algorithm>
#include <format>

#include "client/backend/backend.h"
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
    text += std::format("{:{}}  {}\n", Escape(recipe.name()), width, Escape(recipe.about()));
  }
  return text;
}

}  // namespace

int RunRecipes(Session& session) {
  const Options& options = session.options;
  const auto backend = OpenBackend(session, session.signals.any);
  if (options.recipe_name.empty()) {
    const v1::ListRecipesResponse list = backend->ListRecipes();
    Print(options.json ? ToJson(list) + "\n" : FormatRecipeList(list));
    return 0;
  }
  const v1::Recipe recipe = backend->GetRecipe(options.recipe_name);
  Print(options.json ? ToJson(recipe) + "\n" : EscapeLines(recipe.text()));
  return 0;
}

}  // namespace pdconv::client
