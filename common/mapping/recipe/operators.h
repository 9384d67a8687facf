#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/mapping/recipe/value.h"

namespace pdconv {

// A text that spells a number counts as that number. Both functions refuse any other text.
int64_t ToInteger(const RecipeValue& value);
bool ToBoolean(const RecipeValue& value);

enum Precedence { kOr, kAnd, kComparison, kSum, kProduct, kUnary };

// A binary operator of recipe expressions.
struct Operator {
  std::string_view token;
  Precedence precedence;
  // This function refuses overflow and division by zero.
  int64_t (*apply)(const RecipeValue& left, const RecipeValue& right);
  // `and` and `or` have this in place of `apply`. If the truth of the left side equals it, the left
  // side is the result. Otherwise the right side is evaluated, and is the result.
  std::optional<bool> settled_by;
};

// Returns null if `token` is not a binary operator.
const Operator* FindOperator(std::string_view token);

}  // namespace pdconv
