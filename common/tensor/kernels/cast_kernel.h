// Conversions between float32 and the other wide floating types. Buffers need no alignment.
#pragma once

#include <cstddef>
#include <cstdint>

#include "common/tensor/dtype.h"

namespace pdconv {

// From float16 or bfloat16; always exact.
void WidenToFloat32(DType from, const std::byte* in, std::byte* out, int64_t count);

// To float16 or bfloat16, rounding to nearest even. NaN stays NaN. Returns false if a finite value
// became infinite.
bool NarrowFromFloat32(DType to, const std::byte* in, std::byte* out, int64_t count);

}  // namespace pdconv
