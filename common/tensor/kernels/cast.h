#pragma once

#include <cstddef>
#include <cstdint>

#include "common/tensor/dtype.h"

namespace pdconv {

// Casts between two real types, with the rounding and the errors that Apply() describes.
void CastElements(DType from, DType to, const std::byte* in, std::byte* out, int64_t count);

}  // namespace pdconv
