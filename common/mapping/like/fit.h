// Works out what must be done to each paired tensor to give it the shape of its key.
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
  // The remaining values are for matrices that the user must decide, and give the reason.
  kUnknownClass,
  kMixedLayouts,
  kConflictingClasses,
  kUntransposedByOrder,
};

struct Fits {
  // There is one item for each key. All the keys of one parameter have the same fit.
  std::vector<Fit> of_key;
  // If not null, this key shows that some Linear of the model is not to be transposed.
  const TargetKey* counterexample = nullptr;
  // Each note tells the user of a choice that the target's metadata could not confirm.
  std::vector<std::string> notes;
};

// With `by_order`, a Linear weight that fits only untransposed is left undecided, because that is
// also how two swapped layers would look.
Fits FitShapes(const SourceIndex& source, const Target& target, const Pairing& pairing,
               bool by_order);

}  // namespace pdconv::like
