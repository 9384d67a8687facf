// The recipes in builtin/, whose texts the build puts into the program.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/mapping/recipe/document.h"

namespace pdconv {

struct EmbeddedRecipe {
  std::string_view name;
  std::string_view text;
};
std::span<const EmbeddedRecipe> EmbeddedRecipes();

// Fails with `kind` on an unknown name, and lists the known ones.
std::string_view BuiltinRecipeText(std::string_view name, ErrorKind kind);
// Fails with kUsage on an unknown name.
RecipeDocument ParseBuiltinRecipe(std::string_view name);

// The built-in recipe whose `model_types` lists this `model_type` of config.json, if any does.
std::optional<RecipeDocument> RecipeForModelType(std::string_view model_type);
// Every type that some built-in recipe lists, sorted. This parses all of them.
std::vector<std::string> KnownModelTypes();

}  // namespace pdconv
