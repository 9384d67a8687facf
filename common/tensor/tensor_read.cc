#include <algorithm>
#include <utility>

#include "common/base/error.h"
#include "common/tensor/kernels/strided_copy.h"
#include "common/tensor/tensor.h"

namespace pdconv {

void Tensor::Prefetch(const std::function<void()>& check_stopped) const {
  constexpr int64_t kStretchBytes = 32 * kMiB;
  for (const Piece& piece : pieces()) {
    int64_t extent = 1;
    int64_t bytes = ElementBytes(piece.ops.empty() ? dtype_ : piece.ops.front().from);
    for (const Piece::Axis& axis : piece.axes) {
      extent += (axis.size - 1) * axis.stride;
      bytes *= axis.size;
    }
    // Skip a piece that uses less than a quarter of the range that it spans, such as a few columns
    // of a matrix. Most of what was prefetched would never be read.
    if (extent / 4 > bytes) continue;
    if (const Tensor* reshaped = FlattenedTensor(*piece.source)) {
      // A stretch of a reshaped tensor may come from anywhere in that tensor's own input.
      if (std::cmp_less_equal(reshaped->byte_count() / 4, bytes)) reshaped->Prefetch(check_stopped);
      continue;
    }
    for (int64_t done = 0; done < extent; done += kStretchBytes) {
      check_stopped();
      piece.source->Prefetch(piece.offset + done, std::min(kStretchBytes, extent - done));
    }
  }
}

void Tensor::Read(const Box& box, std::byte* out, std::span<const int64_t> out_strides) const {
  if (element_count_ > 0 && pieces().empty()) {
    Fail(ErrorKind::kInternal, "internal error: a tensor without data was read");
  }
  for (const Piece& piece : pieces()) {
    Block block{.from = piece.offset, .to = out};
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const auto [origin, size, stride] = piece.axes[axis];
      const int64_t begin = std::max(origin, box.origin[axis]);
      const int64_t end = std::min(origin + size, box.origin[axis] + box.shape[axis]);
      if (begin >= end) break;
      block.from += (begin - origin) * stride;
      block.to += (begin - box.origin[axis]) * out_strides[axis];
      block.dims.push_back({end - begin, stride, out_strides[axis]});
    }
    if (block.dims.size() == shape_.size()) CopyStrided(*piece.source, block, piece.ops, dtype_);
  }
}

void Tensor::ReadFlat(int64_t first, int64_t count, std::byte* out) const {
  const int64_t unit = ElementBytes(dtype_);
  const std::vector<int64_t> volumes = ContiguousStrides(shape_);
  const std::vector<int64_t> strides = ContiguousStrides(shape_, unit);
  Box box = Box::Whole(shape_);
  // Each pass takes the largest box that starts at `first` and is contiguous in C order.
  while (count > 0) {
    int64_t taken = 0;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const int64_t index = first / volumes[axis] % shape_[axis];
      box.origin[axis] = index;
      box.shape[axis] = taken > 0 ? shape_[axis] : 1;
      if (taken == 0 && first % volumes[axis] == 0 && count >= volumes[axis]) {
        box.shape[axis] = std::min(shape_[axis] - index, count / volumes[axis]);
        taken = box.shape[axis] * volumes[axis];
      }
    }
    if (shape_.empty()) taken = 1;
    Read(box, out, strides);
    first += taken;
    count -= taken;
    out += taken * unit;
  }
}

}  // namespace pdconv
