// The built-in recipe for a PyTorch input whose job names no recipe.
#pragma once

#include <memory>
#include <string_view>

#include "common/mapping/recipe/document.h"
#include "common/mapping/recipe/model_config.h"
#include "common/tensor/table.h"

namespace pdconv {

// This recipe runs if the model's family has none of its own.
inline constexpr std::string_view kDefaultRecipe = "paddle-names";

// The built-in recipe that serves the `model_type` in config.json, or null.
std::shared_ptr<const RecipeDocument> RecipeOfFamily(ModelConfig& config);

// Adds a note to `table` on why `family` runs or, if that is null, why kDefaultRecipe does. An
// output that carries config.json needs PaddleNLP's names, so an unknown family is then refused.
void ExplainDefaultRecipe(const RecipeDocument* family, ModelConfig& config,
                          bool output_carries_config, Table& table);

}  // namespace pdconv
