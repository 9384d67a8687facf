#include "common/mapping/recipe/expression.h"

#include <algorithm>
#include <cctype>
#include <memory>
#include <utility>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/mapping/recipe/operators.h"

namespace pdconv {
namespace {

// Parsing and evaluating are recursive, so these limits keep them from overflowing the stack.
constexpr size_t kMaxExpressionBytes = 1024;
constexpr int kMaxExpressionDepth = 32;

using Formula = std::function<RecipeValue(EvaluationContext&)>;

bool IsWordCharacter(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

// Returns the position of the first '}' from `start` on that is not in quotes, or npos.
size_t ClosingBrace(std::string_view text, size_t start) {
  size_t at = text.find_first_of("}'\"", start);
  while (at != std::string_view::npos && text[at] != '}') {
    at = text.find(text[at], at + 1);
    if (at != std::string_view::npos) at = text.find_first_of("}'\"", at + 1);
  }
  return at;
}

Formula ConstantFormula(RecipeValue value) {
  return [value = std::move(value)](EvaluationContext&) { return value; };
}

Formula FieldFormula(std::string path, Formula fallback) {
  return [path = std::move(path), fallback = std::move(fallback)](EvaluationContext& context) {
    if (std::optional<RecipeValue> value = context.variables.Field(path)) return *value;
    if (!fallback) context.variables.RefuseMissingField(path);
    return fallback(context);
  };
}

Formula DimFormula(Formula which) {
  return [which = std::move(which)](EvaluationContext& context) -> RecipeValue {
    const int64_t axis = ToInteger(which(context));
    const int rank = context.tensor->rank();
    if (axis < -rank || axis >= rank) {
      Refuse("shape {} has no dim({}); test rank() first", FormatShape(context.tensor->shape()),
             axis);
    }
    return context.tensor->shape()[axis < 0 ? axis + rank : axis];
  };
}

Formula CountFormula(std::string_view text) {
  return [pattern = std::make_shared<Pattern>(text)](EvaluationContext& context) -> RecipeValue {
    const auto [found, is_new] = context.counts.try_emplace(pattern.get());
    if (is_new) found->second = std::ssize(context.tensors.Matching(*pattern));
    return found->second;
  };
}

Formula SameFormula(Formula first, Formula second) {
  return [first = std::move(first),
          second = std::move(second)](EvaluationContext& context) -> RecipeValue {
    TableEditor& tensors = context.tensors;
    const Tensor& one = tensors.at(tensors.Require(FormatValue(first(context)))).tensor;
    const Tensor& other = tensors.at(tensors.Require(FormatValue(second(context)))).tensor;
    tensors.CountWork(one.pieces().size());
    return int64_t{one.SameView(other)};
  };
}

}  // namespace

// Parses by recursive descent, with Python's operators and precedence.
class Expression::Parser {
 public:
  Parser(std::string_view text, const Scope& scope) : rest_(text), scope_(scope) { Advance(); }

  Formula Whole() {
    Formula formula = Conditional();
    if (!token_.empty()) RefuseToken();
    return formula;
  }

  bool depends_on_match() const { return depends_on_match_; }

 private:
  void Advance() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n"), rest_.size()));
    size_t length = std::ranges::find_if_not(rest_, IsWordCharacter) - rest_.begin();
    if (rest_.starts_with('"') || rest_.starts_with('\'')) {
      length = rest_.find(rest_[0], 1) + 1;
      if (length == 0) Refuse("a quote is not closed");
    } else if (length == 0) {
      length = FindOperator(rest_.substr(0, 2)) != nullptr ? 2 : 1;
      // A character outside ASCII, such as a pasted dash, is taken whole so that an error can show
      // it.
      while (length < rest_.size() && (rest_[length] & 0xc0) == 0x80) ++length;
    }
    token_ = rest_.substr(0, length);
    rest_.remove_prefix(token_.size());
  }

  bool Accept(std::string_view token) {
    if (token_ != token) return false;
    Advance();
    return true;
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Refuse("{} is missing", Quote(token));
  }

  [[noreturn]] void RefuseToken() const {
    if (token_.empty()) Refuse("it ends too soon");
    Refuse("{} is out of place{}", Quote(token_), token_ == "=" ? "; compare with ==" : "");
  }

  bool AtText() const { return token_.starts_with('"') || token_.starts_with('\''); }

  std::string_view Text() {
    if (!AtText()) Refuse("a text in quotes is missing");
    const std::string_view text = token_.substr(1, token_.size() - 2);
    Advance();
    return text;
  }

  Formula Conditional() {
    Formula then = Binary(0);
    if (!Accept("if")) return then;
    Formula condition = Binary(0);
    Expect("else");
    return [then = std::move(then), condition = std::move(condition),
            otherwise = Conditional()](EvaluationContext& context) {
      return ToBoolean(condition(context)) ? then(context) : otherwise(context);
    };
  }

  Formula Binary(int least_precedence) {
    if (++depth_ > kMaxExpressionDepth) {
      Refuse("it nests deeper than the limit of {}", kMaxExpressionDepth);
    }
    Formula left = Unary();
    for (const Operator* op = FindOperator(token_);
         op != nullptr && op->precedence >= least_precedence; op = FindOperator(token_)) {
      Advance();
      left = [op, left = std::move(left),
              right = Binary(op->precedence + 1)](EvaluationContext& context) -> RecipeValue {
        const RecipeValue first = left(context);
        if (!op->settled_by) return op->apply(first, right(context));
        return ToBoolean(first) == *op->settled_by ? first : right(context);
      };
      if (op->precedence == kComparison && FindOperator(token_) != nullptr &&
          FindOperator(token_)->precedence == kComparison) {
        Refuse("comparisons do not chain; join them with 'and'");
      }
    }
    --depth_;
    return left;
  }

  Formula Unary() {
    if (Accept("not")) {
      return [operand = Binary(kComparison)](EvaluationContext& context) -> RecipeValue {
        return int64_t{!ToBoolean(operand(context))};
      };
    }
    if (Accept("-")) {
      return [operand = Binary(kUnary)](EvaluationContext& context) -> RecipeValue {
        return FindOperator("-")->apply(int64_t{0}, operand(context));
      };
    }
    if (Accept("(")) return Closed(Conditional());
    if (AtText()) return ConstantFormula(std::string(Text()));
    const std::string_view word = token_;
    const std::optional<int64_t> number = ParseInteger(word);
    if (!number && !IsIdentifier(word)) RefuseToken();
    Advance();
    if (number) return ConstantFormula(*number);
    return Accept("(") ? Closed(Call(word)) : Variable(std::string(word));
  }

  Formula Closed(Formula formula) {
    Expect(")");
    return formula;
  }

  Formula Variable(std::string name) {
    if (LowerCase(name) == "true") return ConstantFormula(int64_t{1});
    if (LowerCase(name) == "false") return ConstantFormula(int64_t{0});
    if (scope_.IsCapture(name)) {
      depends_on_match_ = true;
      return [name](EvaluationContext& context) -> RecipeValue {
        return std::string(context.Capture(name));
      };
    }
    if (const auto let = scope_.lets.find(name); let != scope_.lets.end()) {
      return
          [slot = let->second](EvaluationContext& context) { return context.variables.slot(slot); };
    }
    scope_.settable.insert(name);
    return FieldFormula(std::move(name), nullptr);
  }

  Formula Call(std::string_view function) {
    if (function == "config") {
      const std::string path(Text());
      scope_.settable.insert(path);
      return FieldFormula(path, Accept(",") ? Conditional() : nullptr);
    }
    if (function == "count") return CountFormula(Text());
    if (function == "has") return Has(Text());
    if (function == "same") {
      Formula first = Conditional();
      Expect(",");
      return SameFormula(std::move(first), Conditional());
    }
    if (function == "matches") {
      Formula text = Conditional();
      Expect(",");
      return [text = std::move(text),
              pattern = Pattern(Text())](EvaluationContext& context) -> RecipeValue {
        Captures captures;
        const bool matches = pattern.Matches(FormatValue(text(context)), captures);
        context.tensors.CountWork(captures.effort);
        return int64_t{matches};
      };
    }
    Formula formula = TensorCall(function);
    if (scope_.patterns.empty()) Refuse("{}() needs a step with 'match'", function);
    depends_on_match_ = true;
    return formula;
  }

  Formula TensorCall(std::string_view function) {
    if (function == "dim") return DimFormula(Conditional());
    if (function == "rank") {
      return
          [](EvaluationContext& context) -> RecipeValue { return int64_t{context.tensor->rank()}; };
    }
    if (function == "part")
      return [](EvaluationContext& context) -> RecipeValue { return context.part; };
    if (function == "dtype") {
      return [](EvaluationContext& context) -> RecipeValue {
        return std::string(Name(context.tensor->dtype()));
      };
    }
    Refuse(
        "there is no function {}; use config, count, has, same, matches, dim, rank, dtype or part",
        Quote(function));
  }

  // If the argument of has() mentions a capture or a `let` value, it is a template for one name.
  // Otherwise it is a pattern.
  Formula Has(std::string_view text) {
    const auto mentions = [&](const std::string& name) {
      return !name.empty() && text.contains("{" + name + "}");
    };
    const bool uses_capture = std::ranges::any_of(scope_.patterns, [&](const Pattern& pattern) {
      return std::ranges::any_of(pattern.capture_names(), mentions);
    });
    depends_on_match_ |= uses_capture;
    if (uses_capture ||
        std::ranges::any_of(scope_.lets, [&](auto& let) { return mentions(let.first); })) {
      return [name = NameTemplate(text, scope_)](EvaluationContext& context) -> RecipeValue {
        return int64_t{context.tensors.Find(name.Fill(context)).has_value()};
      };
    }
    return [count = CountFormula(text)](EvaluationContext& context) -> RecipeValue {
      return int64_t{ToBoolean(count(context))};
    };
  }

  std::string_view rest_;
  std::string_view token_;
  const Scope& scope_;
  int depth_ = 0;
  bool depends_on_match_ = false;
};

bool Scope::IsCapture(std::string_view name) const {
  const auto captures = [&](const Pattern& pattern) {
    return std::ranges::contains(pattern.capture_names(), name);
  };
  if (std::ranges::none_of(patterns, captures)) return false;
  if (!std::ranges::all_of(patterns, captures)) {
    Refuse("only some of the step's patterns capture {}", Quote(name));
  }
  return true;
}

std::string_view EvaluationContext::Capture(std::string_view name) const {
  const std::vector<std::string>& names = pattern->capture_names();
  return captures.text[std::ranges::find(names, name) - names.begin()];
}

Expression::Expression(std::string_view text, const Scope& scope) : effort_(1 + text.size() / 4) {
  if (text.size() > kMaxExpressionBytes) {
    Refuse("an expression is over the limit of {} bytes; shorten it with 'let'",
           kMaxExpressionBytes);
  }
  WithContext([&] { return "expression " + Quote(text); },
              [&] {
                Parser parser(text, scope);
                evaluate_ = parser.Whole();
                depends_on_match_ = parser.depends_on_match();
              });
}

RecipeValue Expression::Evaluate(EvaluationContext& context) const {
  context.tensors.CountWork(effort_);
  return evaluate_(context);
}

int64_t Expression::Integer(EvaluationContext& context) const {
  return ToInteger(Evaluate(context));
}

bool Expression::Holds(EvaluationContext& context) const { return ToBoolean(Evaluate(context)); }

NameTemplate::NameTemplate(std::string_view text, const Scope& scope) : parts_(1) {
  if (text.size() > kMaxNameBytes) Refuse("a name is over the limit of {} bytes", kMaxNameBytes);
  size_t stars = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    Part& part = parts_.back();
    if (text[i] == '*') {
      part.capture = Pattern::StarName(stars++);
      if (!scope.IsCapture(part.capture)) {
        Refuse("{} has more stars than the pattern; write \\* for the character", Quote(text));
      }
    } else if (text[i] == '{') {
      const size_t close = ClosingBrace(text, i);
      if (close == std::string_view::npos) Refuse("a '{{' in {} is not closed", Quote(text));
      const std::string_view inside = text.substr(i + 1, close - i - 1);
      if (IsIdentifier(inside) && scope.IsCapture(inside)) {
        part.capture = inside;
      } else {
        part.expression.emplace(inside, scope);
      }
      i = close;
    } else {
      if (text[i] == '\\' && i + 1 < text.size()) ++i;
      part.literal += text[i];
      continue;
    }
    parts_.emplace_back();
  }
}

std::string NameTemplate::Fill(EvaluationContext& context) const {
  context.tensors.CountWork(parts_.size());
  std::string text;
  for (const Part& part : parts_) {
    text.append(part.literal);
    if (!part.capture.empty()) text.append(context.Capture(part.capture));
    if (part.expression) text.append(FormatValue(part.expression->Evaluate(context)));
  }
  // A plan may hold a million names, so the spare capacity of each would add up.
  text.shrink_to_fit();
  return text;
}

}  // namespace pdconv
