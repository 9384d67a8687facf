#include "common/tensor/kernels/block.h"

#include <algorithm>
#include <cstring>

#include "common/tensor/kernels/transpose_kernel.h"

namespace pdconv {
namespace {

template <int64_t kUnit>
void CopyElements(const std::byte* from, std::byte* to, const Block::Dim line) {
  for (int64_t index = 0; index < line.size; ++index) {
    std::memcpy(to + index * line.to_stride, from + index * line.from_stride, kUnit);
  }
}

void CopyLine(const std::byte* from, std::byte* to, const Block::Dim& line, int64_t unit) {
  if (line.from_stride == unit && line.to_stride == unit) {
    std::memcpy(to, from, line.size * unit);
    return;
  }
  switch (unit) {
    case 1:
      return CopyElements<1>(from, to, line);
    case 2:
      return CopyElements<2>(from, to, line);
    case 4:
      return CopyElements<4>(from, to, line);
    case 8:
      return CopyElements<8>(from, to, line);
    default:
      return CopyElements<16>(from, to, line);
  }
}

}  // namespace

int64_t Block::element_count() const {
  int64_t count = 1;
  for (const Dim& dim : dims) count *= dim.size;
  return count;
}

void Block::Simplify(int64_t from_unit, int64_t to_unit) {
  std::ranges::sort(dims, std::greater(),
                    [](const Dim& dim) { return std::pair(dim.from_stride, dim.to_stride); });
  size_t kept = 0;
  for (const Dim dim : dims) {
    if (dim.size == 1) continue;
    Dim* outer = kept > 0 ? &dims[kept - 1] : nullptr;
    if (outer != nullptr && outer->from_stride == dim.from_stride * dim.size &&
        outer->to_stride == dim.to_stride * dim.size) {
      *outer = {outer->size * dim.size, dim.from_stride, dim.to_stride};
    } else {
      dims[kept++] = dim;
    }
  }
  dims.resize(kept);
  if (dims.empty()) dims.push_back({1, from_unit, to_unit});
}

void CopyBlock(const std::byte* base, Block block, int64_t unit) {
  block.Simplify(unit, unit);
  Block::Dims& dims = block.dims;
  const auto take = [&](const Block::Dims::iterator& position) {
    const Block::Dim dim = *position;
    dims.erase(position);
    return dim;
  };
  base += block.from;

  const Block::Dim line = take(std::ranges::min_element(dims, {}, &Block::Dim::to_stride));
  const auto source_line = std::ranges::find(dims, unit, &Block::Dim::from_stride);
  if (line.to_stride == unit && line.from_stride != unit && source_line != dims.end() &&
      unit <= 8) {
    const Block::Dim columns = take(source_line);
    ForEachOffset({dims.data(), dims.size()}, [&](int64_t from, int64_t to) {
      TransposeMatrix({base + from, line.from_stride, block.to + to, columns.to_stride, line.size,
                       columns.size},
                      unit);
    });
    return;
  }
  ForEachOffset({dims.data(), dims.size()}, [&](int64_t from, int64_t to) {
    CopyLine(base + from, block.to + to, line, unit);
  });
}

}  // namespace pdconv
