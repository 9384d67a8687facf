#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "common/storage/inputs/inputs.h"

namespace pdconv {

// A scalar, or the start of an object or array.
struct JsonEvent {
  enum class Type { kObject, kArray, kText, kCount, kOther };

  // The keys that lead to it, with "" for each array on the way.
  std::span<const std::string> path;
  Type type;
  std::string_view text;
  // A whole number from 0 to 2^63 - 1.
  int64_t count = 0;
};

// The start of a text file, past any byte order mark and white space.
std::string_view FromFirstToken(std::string_view head);

// Streams a JSON document, for those too large to hold as a tree. Refuses bad JSON or UTF-8, and
// nesting past kMaxDepth. Passes over a byte order mark.
void WalkJson(const SourcePtr& json, const Inputs& inputs,
              const std::function<void(const JsonEvent&)>& visit);

}  // namespace pdconv
