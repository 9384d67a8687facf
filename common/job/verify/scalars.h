// Element operations written a second time, one value at a time, so that a fault in the
// conversion's kernels cannot hide from a verification.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "common/tensor/element_op.h"

namespace pdconv::verify {

// What Apply() should give. A value that the new type cannot hold is no error here.
void ApplyScalar(const ElementOp& op, const std::byte* in, std::byte* out, int64_t count);

// Whether two elements have the same bits, apart from those of their NaNs.
bool EqualButForNaNs(DType dtype, const std::byte* left, const std::byte* right);

// "1.5 (0x3fc00000)".
std::string FormatElement(DType dtype, const std::byte* element);

}  // namespace pdconv::verify
