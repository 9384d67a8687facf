// Vectorized conversions between float32 and the two 16-bit floating types. The buffers need no
// alignment.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/tensor/dtype.h"

namespace pdconv {

// Converts from float16 or bfloat16, which is always exact.
void WidenToFloat32(DType from, const std::byte* in, std::byte* out, int64_t count);

// Converts to float16 or bfloat16, rounding to nearest even. NaN stays NaN. Returns false if a
// finite value became infinite.
bool NarrowFromFloat32(DType to, const std::byte* in, std::byte* out, int64_t count);

}  // namespace pdconv
