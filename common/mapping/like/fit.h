// How each paired tensor comes to have its key's shape.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/mapping/like/conventions.h"

namespace pdconv::like {

enum class Fit : uint8_t {
  kUnpaired,
  kAsItIs,
  kTransposed,
  kReshaped,
  kMisshapen,
  // The rest are matrices that need a decision, by the reason.
  kUnknownClass,
  kMixedLayouts,
  kConflictingClasses,
  kUntransposedByOrder,
};

struct Fits {
  // One for each key, the same for all those of one parameter.
  std::vector<Fit> of_key;
  // A key that shows that not every Linear is transposed, or null.
  const TargetKey* counterexample = nullptr;
  // What the target's metadata could not confirm.
  std::vector<std::string> notes;
};

// `by_order` distrusts a Linear that fits untransposed, which two swapped layers would.
Fits FitShapes(const SourceIndex& source, const Target& target, const Pairing& pairing,
               bool by_order);

}  // namespace pdconv::like
