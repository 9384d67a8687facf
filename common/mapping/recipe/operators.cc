#include "common/mapping/recipe/operators.h"

#include <algorithm>
#include <functional>

#include "common/base/error.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

__extension__ using WideInteger = __int128;

std::optional<int64_t> AsNumber(const RecipeValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? ParseInteger(*text) : std::get<int64_t>(value);
}

template <typename Function>
int64_t OnIntegers(const RecipeValue& left, const RecipeValue& right) {
  const WideInteger result = Function()(WideInteger{ToInteger(left)}, ToInteger(right));
  if (result < INT64_MIN || result > INT64_MAX) Refuse("the arithmetic overflows 64 bits");
  return static_cast<int64_t>(result);
}

struct FloorModulo {
  WideInteger operator()(WideInteger left, WideInteger right) const {
    if (right == 0) Refuse("division by zero");
    return (left % right + right) % right;
  }
};

struct FloorDivide {
  WideInteger operator()(WideInteger left, WideInteger right) const {
    return (left - FloorModulo()(left, right)) / right;
  }
};

template <bool kWanted>
int64_t Equality(const RecipeValue& left, const RecipeValue& right) {
  const std::optional<int64_t> number = AsNumber(left);
  return (number ? number == AsNumber(right) : left == right) == kWanted;
}

constexpr Operator kOperators[] = {
    {"or", kOr, nullptr, true},
    {"and", kAnd, nullptr, false},
    {"==", kComparison, Equality<true>},
    {"!=", kComparison, Equality<false>},
    {"<", kComparison, OnIntegers<std::less<>>},
    {"<=", kComparison, OnIntegers<std::less_equal<>>},
    {">", kComparison, OnIntegers<std::greater<>>},
    {">=", kComparison, OnIntegers<std::greater_equal<>>},
    {"+", kSum, OnIntegers<std::plus<>>},
    {"-", kSum, OnIntegers<std::minus<>>},
    {"*", kProduct, OnIntegers<std::multiplies<>>},
    {"/", kProduct, OnIntegers<FloorDivide>},
    {"//", kProduct, OnIntegers<FloorDivide>},
    {"%", kProduct, OnIntegers<FloorModulo>},
};

}  // namespace

int64_t ToInteger(const RecipeValue& value) {
  const std::optional<int64_t> number = AsNumber(value);
  if (!number) Refuse("{} is not an integer", Quote(FormatValue(value)));
  return *number;
}

bool ToBoolean(const RecipeValue& value) {
  const std::optional<int64_t> number = AsNumber(value);
  if (!number) Refuse("{} is neither true nor false", Quote(FormatValue(value)));
  return *number != 0;
}

const Operator* FindOperator(std::string_view token) {
  const Operator* found = std::ranges::find(kOperators, token, &Operator::token);
  return found == std::end(kOperators) ? nullptr : found;
}

}  // namespace pdconv
