#pragma once

#include <span>

#include "common/base/sizes.h"
#include "common/storage/bytes/source.h"
#include "common/tensor/element_op.h"
#include "common/tensor/kernels/block.h"

namespace pdconv {

// The most that one thread keeps resident for CopyStrided(): mapped input and scratch buffers.
inline constexpr uint64_t kReadScratchBytes = 10 * kMiB;

// How deep sources that themselves call CopyStrided() may nest within that memory.
inline constexpr int kMaxNestedReads = 6;

// Copies a block of any size and strides out of `source`, turning its elements into `dtype` by
// `ops`.
void CopyStrided(const Source& source, Block block, std::span<const ElementOp> ops, DType dtype);

}  // namespace pdconv
