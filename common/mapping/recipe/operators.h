#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "common/mapping/recipe/value.h"

namespace pdconv {

// Text that spells a number counts as that number. Both refuse any other text.
int64_t ToInteger(const RecipeValue& value);
bool ToBoolean(const RecipeValue& value);

enum Precedence { kOr, kAnd, kComparison, kSum, kProduct, kUnary };

// A binary operator of recipe expressions.
struct Operator {
  std::string_view token;
  Precedence precedence;
  // Refuses overflow and division by zero.
  int64_t (*apply)(const RecipeValue& left, const RecipeValue& right);
  // In place of `apply`: a left side of this truth is the result. Otherwise the right side is.
  std::optional<bool> settled_by;
};

// Null if there is none.
const Operator* FindOperator(std::string_view token);

}  // namespace pdconv
