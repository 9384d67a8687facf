// The second of a recipe's two stages: its YAML, compiled into steps. document.h has the first.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/mapping/edit/table_editor.h"
#include "common/mapping/recipe/document.h"
#include "common/mapping/recipe/step.h"
#include "common/mapping/recipe/variables.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

// A compiled recipe, with the recipes that it uses expanded in place.
struct Recipe {
  // The recipe says `layout: torch`.
  bool keeps_layout = false;
  std::vector<Step> steps;
  // The rows that run after the steps, or null. They belong to the recipe's document.
  const NameMap* name_map = nullptr;
  // The names that --set may give.
  std::set<std::string> settable;
  // The files that it uses, at any depth. Each one's name, relative to the recipe's folder, leads
  // to the path that it was read from.
  std::map<std::string, std::string> used_files;
};

// Reads the files that the recipe uses. Fails with kInvalid, naming the line. `document` must
// outlive the result.
Recipe CompileRecipe(const RecipeDocument& document, Inputs& inputs);

// Fails with kUsage if --set gives a name that the recipe never reads.
void CheckSetNames(const std::map<std::string, std::string>& set, const Recipe& recipe);

void RunRecipe(const Recipe& recipe, TableEditor& tensors, Variables& variables);

}  // namespace pdconv
