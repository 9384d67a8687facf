// The arithmetic and the new names of a recipe: checked integers, and text.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/mapping/edit/pattern.h"
#include "common/mapping/edit/table_editor.h"
#include "common/mapping/recipe/variables.h"

namespace pdconv {

// What names mean at the place where an expression is written.
struct Scope {
  // The slot in Variables of each `let` so far.
  const std::map<std::string, size_t, std::less<>>& lets;
  // Collects the names that --set can give.
  std::set<std::string>& settable;
  // The step's patterns. With none, there is no tensor to ask about.
  std::span<const Pattern> patterns;

  // Refuses a name that only some of the patterns capture.
  bool IsCapture(std::string_view name) const;
};

// What an expression can see as it runs. One lasts for one step.
struct EvaluationContext {
  TableEditor& tensors;
  Variables& variables;
  // The current match, if any.
  const Pattern* pattern = nullptr;
  Captures captures;
  const Tensor* tensor = nullptr;
  // Which of the parts of a split or unstacked tensor is being named.
  int64_t part = 0;
  // How many tensors each pattern in a has() or count() matches.
  std::map<const Pattern*, int64_t> counts;

  std::string_view Capture(std::string_view name) const;
};

// Compiling and evaluating both fail with kInvalid.
class Expression {
 public:
  Expression(std::string_view text, const Scope& scope);

  // Whether the value can differ from one matched tensor to the next.
  bool depends_on_match() const { return depends_on_match_; }

  RecipeValue Evaluate(EvaluationContext& context) const;
  int64_t Integer(EvaluationContext& context) const;
  bool Holds(EvaluationContext& context) const;

 private:
  class Parser;

  std::function<RecipeValue(EvaluationContext&)> evaluate_;
  bool depends_on_match_ = false;
  uint64_t effort_;
};

// Text with {expressions} in it. Each bare `*` repeats what the pattern's next `*` matched.
class NameTemplate {
 public:
  NameTemplate(std::string_view text, const Scope& scope);

  std::string Fill(EvaluationContext& context) const;

 private:
  struct Part {
    std::string literal;
    // Then at most one of these.
    std::string capture;
    std::optional<Expression> expression;
  };

  std::vector<Part> parts_;
};

}  // namespace pdconv
