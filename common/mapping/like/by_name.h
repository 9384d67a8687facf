#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/mapping/like/conventions.h"

namespace pdconv::like {

// A model that is wrapped in another has a prefix on its names, such as "backbone.". These are the
// prefixes of the two sides, either of which may be empty.
struct Prefixes {
  std::string source;
  std::string target;

  // Returns the name that the source would have for a key of the target.
  std::string ToSource(std::string_view key) const;
  // Describes the prefixes in words that can follow "paired by name". Returns "" if there are none.
  std::string Describe() const;
};

// Returns the prefixes under which the most keys pair. If only one side has a prefix, it need only
// be on most of that side's names. If both have one, each must be on all the names of its side, or
// else an old head could pair with a new head of the same shape. `optional` marks the keys that may
// be missing.
Prefixes FindPrefixes(const SourceIndex& source, const Target& target,
                      const std::vector<bool>& optional);

Pairing PairByName(const SourceIndex& source, const Target& target, const Prefixes& prefixes);

}  // namespace pdconv::like
