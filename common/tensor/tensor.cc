// The constructors, and the views that only rearrange pieces. Reshaping, joining and reading each
// have a file of their own.
#include "common/tensor/tensor.h"

#include <algorithm>
#include <ranges>

#include "common/base/checked.h"
#include "common/base/sizes.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

constexpr size_t kMaxElementOps = 16;

}  // namespace

Tensor::Tensor() : shape_{0} {}

Tensor::Tensor(DType dtype, Shape shape, Pieces pieces)
    : dtype_(dtype), shape_(std::move(shape)), element_count_(ElementCount(shape_)) {
  if (element_count_ > 0 && !pieces.empty()) {
    pieces_ = std::make_shared<const Pieces>(std::move(pieces));
  }
}

Tensor Tensor::Strided(SourcePtr source, DType dtype, Shape shape,
                       const std::vector<int64_t>& strides, int64_t offset) {
  if (strides.size() != shape.size()) {
    Refuse("the shape {} has {} strides; the input is damaged", FormatShape(shape), strides.size());
  }
  if (ElementCount(shape) == 0) return Placeholder(dtype, std::move(shape));

  const int64_t unit = ElementBytes(dtype);
  Pieces pieces(1);
  Piece& piece = pieces.front();
  piece.offset = CheckedMul(offset, unit);
  piece.axes.reserve(shape.size());
  int64_t extent = unit;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t stride = shape[axis] == 1 ? 0 : CheckedMul(strides[axis], unit);
    if (stride < 0) Refuse("a stride is negative; the input is damaged");
    extent = CheckedAdd(extent, CheckedMul(stride, shape[axis] - 1));
    piece.axes.push_back({0, shape[axis], stride});
  }
  CheckRange(CheckedCast<uint64_t>(piece.offset), extent, source->size());
  piece.source = std::move(source);
  return {dtype, std::move(shape), std::move(pieces)};
}

Tensor Tensor::Contiguous(SourcePtr source, DType dtype, Shape shape) {
  const uint64_t bytes = ElementCount(shape) * ElementBytes(dtype);
  if (bytes != source->size()) {
    Refuse(
        "{} {} takes {} bytes, but {} are stored; the input is damaged, so save or fetch it again",
        Name(dtype), FormatShape(shape), bytes, source->size());
  }
  const std::vector<int64_t> strides = ContiguousStrides(shape);
  return Strided(std::move(source), dtype, std::move(shape), strides);
}

Tensor Tensor::Placeholder(DType dtype, Shape shape) { return {dtype, std::move(shape), {}}; }

std::span<const Piece> Tensor::pieces() const {
  if (pieces_ == nullptr) return {};
  return {pieces_->data(), pieces_->size()};
}

Tensor Tensor::Permute(const std::vector<int>& order) const {
  if (!std::ranges::is_permutation(order, std::views::iota(0, rank()))) {
    Refuse("[{}] is not an order of the axes of {}", Join(order, ", "), FormatShape(shape_));
  }
  const auto reorder = [&]<typename List>(const List& items) {
    List reordered;
    reordered.reserve(order.size());
    for (const int axis : order) reordered.push_back(items[axis]);
    return reordered;
  };
  Pieces permuted;
  permuted.reserve(pieces().size());
  for (const Piece& piece : pieces()) {
    permuted.push_back({piece.source, piece.offset, reorder(piece.axes), piece.ops});
  }
  return {dtype_, reorder(shape_), std::move(permuted)};
}

Tensor Tensor::Slice(int axis, int64_t start, int64_t stop, int64_t step) const {
  CheckAxis(axis);
  if (start < 0 || start > stop || stop > shape_[axis] || step < 1) {
    Refuse("cannot take {}:{}:{} from axis {} of {}", start, stop, step, axis, FormatShape(shape_));
  }
  const auto taken_before = [&](int64_t index) {
    return CeilDiv(std::clamp(index, start, stop) - start, step);
  };
  Pieces sliced;
  for (const Piece& piece : pieces()) {
    const auto [origin, size, stride] = piece.axes[axis];
    const int64_t first = taken_before(origin);
    const int64_t count = taken_before(origin + size) - first;
    if (count == 0) continue;
    Piece& part = sliced.emplace_back(piece);
    part.offset += (start + first * step - origin) * stride;
    part.axes[axis] = {first, count, count == 1 ? 0 : stride * step};
  }
  Shape shape = shape_;
  shape[axis] = taken_before(stop);
  return {dtype_, std::move(shape), std::move(sliced)};
}

Tensor Tensor::Cast(DType dtype) const {
  if (dtype == dtype_) return *this;
  if (IsComplex(dtype) != IsComplex(dtype_) || IsFloat8(dtype)) {
    Refuse("cannot cast {} to {}; choose another dtype", Name(dtype_), Name(dtype));
  }
  return WithOp({ElementOp::Kind::kCast, dtype_, dtype});
}

Tensor Tensor::Negate() const {
  if (dtype_ == DType::kBool || IsFloat8(dtype_)) Refuse("cannot negate {}", Name(dtype_));
  return WithOp({ElementOp::Kind::kNegate, dtype_, dtype_});
}

Tensor Tensor::Conjugate() const {
  return IsComplex(dtype_) ? WithOp({ElementOp::Kind::kConjugate, dtype_, dtype_}) : *this;
}

Tensor Tensor::SwapBytes() const {
  return ElementBytes(dtype_) > 1 ? WithOp({ElementOp::Kind::kSwapBytes, dtype_, dtype_}) : *this;
}

bool Tensor::SameView(const Tensor& other) const {
  if (element_count_ > 0 && pieces().empty()) return false;
  return dtype_ == other.dtype_ && shape_ == other.shape_ &&
         std::ranges::equal(pieces(), other.pieces());
}

Tensor Tensor::WithOp(ElementOp op) const {
  Pieces changed(pieces().begin(), pieces().end());
  for (Piece& piece : changed) {
    if (piece.ops.size() == kMaxElementOps) {
      Refuse("a tensor is cast more than the limit of {} times; cast it once", kMaxElementOps);
    }
    piece.ops.push_back(op);
  }
  return {op.to, shape_, std::move(changed)};
}

void Tensor::CheckAxis(int axis) const {
  if (axis < 0 || axis >= rank()) Refuse("{} has no axis {}", FormatShape(shape_), axis);
}

}  // namespace pdconv
