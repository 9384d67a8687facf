#pragma once

#include <cstddef>
#include <cstdint>

#include "common/tensor/dtype.h"

namespace pdconv {

// The cast of Apply(), between two real types.
void CastElements(DType from, DType to, const std::byte* in, std::byte* out, int64_t count);

}  // namespace pdconv
