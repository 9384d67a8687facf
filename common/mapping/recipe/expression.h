// The expressions of a recipe, and the templates that make new names from them.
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
  // This gives the slot in Variables of each `let` that precedes the expression.
  const std::map<std::string, size_t, std::less<>>& lets;
  // Compiling adds to this set each name that --set may give.
  std::set<std::string>& settable;
  // These are the step's patterns. If there are none, an expression has no tensor to ask about.
  std::span<const Pattern> patterns;

  // Whether the patterns capture `name`. Refuses a name that only some of them capture.
  bool IsCapture(std::string_view name) const;
};

// What an expression can read while it is evaluated. Each run of a step has its own.
struct EvaluationContext {
  TableEditor& tensors;
  Variables& variables;
  // These describe the tensor that is being matched. The pointers are null in a step without
  // patterns.
  const Pattern* pattern = nullptr;
  Captures captures;
  const Tensor* tensor = nullptr;
  // This is the index of the part that is being named, when a tensor is split or unstacked.
  int64_t part = 0;
  // This caches how many tensors each pattern of a has() or a count() matches.
  std::map<const Pattern*, int64_t> counts;

  std::string_view Capture(std::string_view name) const;
};

// An expression over 64-bit integers and texts. Compiling and evaluating both fail with kInvalid.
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

// A text with {expressions} in it. Each bare `*` repeats what the pattern's next `*` matched.
class NameTemplate {
 public:
  NameTemplate(std::string_view text, const Scope& scope);

  std::string Fill(EvaluationContext& context) const;

 private:
  struct Part {
    std::string literal;
    // The literal text is followed by at most one of these two.
    std::string capture;
    std::optional<Expression> expression;
  };

  std::vector<Part> parts_;
};

}  // namespace pdconv
