#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"

namespace pdconv {

inline constexpr std::string_view kDefaultRecipe = "paddle-names";

// Fails with `kind` on an unknown name, listing the known ones.
std::string_view BuiltinRecipeText(std::string_view name, ErrorKind kind);

// The built-in recipe that lists this `model_type` of config.json, or "".
std::string_view RecipeForModelType(std::string_view model_type);
// Every type that some recipe lists, sorted.
std::vector<std::string> KnownModelTypes();

// What follows "KEY:" on a line of its own at the top level of a recipe, without a comment or
// quotes. This spares parsing every recipe to choose one.
std::string_view RecipeHeader(std::string_view text, std::string_view key);

}  // namespace pdconv
