// Which built-in recipe a job runs, if any.
#pragma once

#include <string>

#include "common/mapping/mapping.h"

namespace pdconv {

// The one that `options` name, or else the one that suits `table`. Empty if none is to run.
std::string BuiltinRecipeFor(const Table& table, const MappingOptions& options, Inputs& inputs);

// For a job that named no recipe: notes why it runs `recipe`, or refuses a family without one
// where the output needs it.
void ExplainDefaultRecipe(const std::string& recipe, Table& table, const MappingOptions& options,
                          Inputs& inputs);

}  // namespace pdconv
