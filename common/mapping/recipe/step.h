// Recipes and flags are both compiled into steps, which RunSteps() runs.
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

// The state of one matched tensor while a step's actions run on it.
struct MatchedTensor {
  // At the start of each action, `context.tensor` is the first of `parts`.
  EvaluationContext& context;
  // This is the index of the step's pattern that matched.
  size_t pattern_index;
  // The actions work on these: the tensor itself, its copy, or the parts that it was split into.
  std::vector<TableEditor::Id> parts;
  // These other tensors were joined to it, and the step removes them.
  std::vector<TableEditor::Id> consumed;
  // An action that finds nothing to do says why here, in words that can follow "matches only".
  std::string_view skip_reason;
};

using Action = std::function<void(MatchedTensor&)>;

struct Step {
  // An error in the step starts with this text, such as "'vit.yaml', line 7" or "--keep".
  std::string origin;
  // The history of each tensor that the step changes shows this text, such as "vit.yaml:7 rename".
  std::string label;
  std::optional<Expression> when;
  // If this is set, a pattern of the step or of its children may match nothing.
  bool optional = false;

  // A step is one of three kinds. The first runs `actions` on each tensor that it matches.
  std::vector<Pattern> match;
  std::vector<Pattern> except;
  std::vector<Action> actions;
  // The second does one thing for the whole table, such as setting a variable.
  std::function<void(EvaluationContext&)> effect;
  // The third holds other steps.
  std::vector<Step> children;
};

// An error names the step's origin and the tensor. After an error, `tensors` must not be used
// again.
void RunSteps(const std::vector<Step>& steps, TableEditor& tensors, Variables& variables);

}  // namespace pdconv
