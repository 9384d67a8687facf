#pragma once

#include <cstddef>
#include <cstdint>

#include "common/tensor/dtype.h"

namespace pdconv {

// A change that is made to each element as a tensor is read.
struct ElementOp {
  enum class Kind : uint8_t { kCast, kNegate, kConjugate, kSwapBytes };

  Kind kind;
  DType from;
  DType to;

  bool operator==(const ElementOp&) const = default;
};

// Applies `op` to `count` elements. The buffers must not overlap, and need no alignment. A cast
// between floating types rounds to nearest even, and fails with kInvalid if a finite value would
// become infinite. A cast to an integer type fails unless every value fits exactly.
void Apply(const ElementOp& op, const std::byte* in, std::byte* out, int64_t count);

}  // namespace pdconv
