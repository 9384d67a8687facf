#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace pdconv {

// The result of an expression in a recipe. True and false are the integers 1 and 0.
using RecipeValue = std::variant<int64_t, std::string>;

inline std::string FormatValue(const RecipeValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? *text : std::to_string(std::get<int64_t>(value));
}

}  // namespace pdconv
