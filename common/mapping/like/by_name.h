#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/mapping/like/conventions.h"

namespace pdconv::like {

// What a wrapper puts before the names of either side, such as "backbone.".
struct Prefixes {
  std::string source;
  std::string target;

  // The name that the source would have for a key.
  std::string ToSource(std::string_view key) const;
  // In words that follow "paired by name", or "" if there is no prefix.
  std::string Describe() const;
};

// The prefixes under which most keys pair. One side may have a prefix on most of its names. Both
// may only if it is on all of them, or else an old head would pair with a new one of its shape.
// `optional` marks the keys that may be missing.
Prefixes FindPrefixes(const SourceIndex& source, const Target& target,
                      const std::vector<bool>& optional);

Pairing PairByName(const SourceIndex& source, const Target& target, const Prefixes& prefixes);

}  // namespace pdconv::like
