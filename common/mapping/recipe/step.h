// The one mapping mechanism. Recipes and flags are parsed into steps, and RunSteps() runs them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/mapping/edit/pattern.h"
#include "common/mapping/edit/table_editor.h"
#include "common/mapping/recipe/expression.h"

namespace pdconv {

// One matched tensor on its way through a step's actions.
struct MatchedTensor {
  // Its `tensor` is the first part, as the last action left it.
  EvaluationContext& context;
  // Which of the step's patterns matched.
  size_t pattern_index;
  // What the actions work on: the tensor, its copy, or what it was split into.
  std::vector<TableEditor::Id> parts;
  // Other tensors that were joined to it.
  std::vector<TableEditor::Id> consumed;
  // Set by an action that found nothing to do: why, in words that follow "matches only".
  std::string_view skip_reason;
};

using Action = std::function<void(MatchedTensor&)>;

struct Step {
  // Starts an error: "'vit.yaml', line 7" or "--keep".
  std::string origin;
  // Goes into the plan: "vit.yaml:7 rename".
  std::string label;
  std::optional<Expression> when;
  // Patterns that match nothing are no error.
  bool optional = false;

  // A step either runs `actions` on each tensor that it matches,
  std::vector<Pattern> match;
  std::vector<Pattern> except;
  std::vector<Action> actions;
  // or does one thing for the whole table, such as setting a variable,
  std::function<void(EvaluationContext&)> effect;
  // or holds other steps.
  std::vector<Step> children;
};

// Errors name the step's origin and the tensor. After one, the workspace is of no further use.
void RunSteps(const std::vector<Step>& steps, TableEditor& tensors, Variables& variables);

}  // namespace pdconv
