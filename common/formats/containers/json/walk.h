#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "common/storage/inputs/inputs.h"

namespace pdconv {

// One step of a walk over JSON: a scalar, or the start of an object or array.
struct JsonEvent {
  enum class Type { kObject, kArray, kText, kCount, kOther };

  // The keys that lead to this value, with "" for each array on the way.
  std::span<const std::string> path;
  Type type;
  std::string_view text;
  // The value of a kCount, which is a whole number from 0 to 2^63 - 1. Other numbers are kOther.
  int64_t count = 0;
};

// Returns `head`, the start of a text file, without any byte order mark and leading white space.
std::string_view FromFirstToken(std::string_view head);

// Calls `visit` for each value of a JSON document, without building a tree, which for a large
// document would take too much memory. Refuses bad JSON, bad UTF-8 and nesting past kMaxDepth. A
// byte order mark is skipped.
void WalkJson(const SourcePtr& json, const Inputs& inputs,
              const std::function<void(const JsonEvent&)>& visit);

}  // namespace pdconv
