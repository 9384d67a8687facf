#include <algorithm>
#include <optional>
#include <utility>

#include "common/base/error.h"
#include "common/tensor/kernels/strided_copy.h"
#include "common/tensor/tensor.h"

namespace pdconv {
namespace {

// Presents a tensor's elements, in C order, as a source. A reshape views this when strides alone
// cannot express it. It is only ever read in whole elements.
class FlattenedSource final : public Source {
 public:
  explicit FlattenedSource(Tensor tensor) : tensor_(std::move(tensor)) {
    for (const Piece& piece : tensor_.pieces()) {
      const auto* inner = dynamic_cast<const FlattenedSource*>(piece.source.get());
      if (inner != nullptr) depth_ = std::max(depth_, inner->depth_ + 1);
    }
    if (depth_ > kMaxNestedReads) {
      Refuse("a tensor is rearranged and reshaped more than the limit of {} times in a row",
             kMaxNestedReads);
    }
  }

  const Tensor& tensor() const { return tensor_; }

  uint64_t size() const override { return tensor_.byte_count(); }
  void Read(uint64_t offset, std::span<std::byte> out) const override {
    const int64_t unit = ElementBytes(tensor_.dtype());
    tensor_.ReadFlat(static_cast<int64_t>(offset) / unit, std::ssize(out) / unit, out.data());
  }
  void ForEachDependency(const std::function<void(const Source&)>& visit) const override {
    for (const Piece& piece : tensor_.pieces()) visit(*piece.source);
  }

 private:
  Tensor tensor_;
  int depth_ = 1;
};

// Returns axes that view the same elements with the new `shape`. That is possible only if each new
// axis steps through the source by a constant stride.
std::optional<Piece::Axes> Restride(const Piece::Axes& old_axes, const Shape& shape) {
  Piece::Axes axes(shape.size());
  auto next = old_axes.rbegin();
  // `run` and `stride` describe the innermost run of evenly spaced old elements that no new axis
  // has taken yet.
  int64_t run = 1;
  int64_t stride = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const int64_t size = shape[axis];
    for (; run % size != 0; ++next) {
      if (run == 1) stride = next->stride;
      if (next->size > 1 && next->stride != stride * run) return std::nullopt;
      run *= next->size;
    }
    axes[axis] = {0, size, size == 1 ? 0 : stride};
    run /= size;
    stride *= size;
  }
  // A copy costs as little as a move here, and GCC 16 warns falsely about moving a small_vector.
  return std::as_const(axes);
}

}  // namespace

const Tensor* FlattenedTensor(const Source& source) {
  const auto* flattened = dynamic_cast<const FlattenedSource*>(&source);
  return flattened != nullptr ? &flattened->tensor() : nullptr;
}

Tensor Tensor::Reshape(Shape shape) const {
  if (ElementCount(shape) != element_count_) {
    Refuse("cannot reshape {} to {}: their element counts differ", FormatShape(shape_),
           FormatShape(shape));
  }
  if (shape == shape_) return *this;
  if (pieces().empty()) return Placeholder(dtype_, std::move(shape));
  if (pieces().size() == 1) {
    const Piece& piece = pieces().front();
    if (auto axes = Restride(piece.axes, shape)) {
      return {
          dtype_, std::move(shape), {{piece.source, piece.offset, std::move(*axes), piece.ops}}};
    }
  }
  return Contiguous(std::make_shared<FlattenedSource>(*this), dtype_, std::move(shape));
}

Tensor Tensor::WithoutReshape() const {
  if (pieces().size() != 1) return *this;
  const Piece& piece = pieces().front();
  const Tensor* flattened = FlattenedTensor(*piece.source);
  if (flattened == nullptr || flattened->element_count() != element_count_) return *this;
  const auto line = Restride(piece.axes, {element_count_});
  if (!line || line->front().stride != ElementBytes(flattened->dtype())) return *this;

  Tensor inner = flattened->WithoutReshape();
  for (const ElementOp& op : piece.ops) inner = inner.WithOp(op);
  return inner;
}

}  // namespace pdconv
