#pragma once

#include <span>

#include "common/base/sizes.h"
#include "common/storage/bytes/source.h"
#include "common/tensor/element_op.h"
#include "common/tensor/kernels/block.h"

namespace pdconv {

// The most memory that one thread keeps resident for CopyStrided(), in mapped input and buffers.
inline constexpr uint64_t kReadScratchBytes = 10 * kMiB;

// A source may itself call CopyStrided() when it is read. This is how deeply such calls may nest
// and still stay within kReadScratchBytes.
inline constexpr int kMaxNestedReads = 6;

// Copies a block of any size and strides out of `source`, and applies `ops` to its elements, which
// makes them `dtype`.
void CopyStrided(const Source& source, Block block, std::span<const ElementOp> ops, DType dtype);

}  // namespace pdconv
