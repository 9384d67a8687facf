#pragma once

#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "common/storage/bytes/source.h"
#include "common/tensor/dtype.h"
#include "common/tensor/element_op.h"
#include "common/tensor/shape.h"

namespace pdconv {

// A box of a tensor that is one strided view of a source.
struct Piece {
  struct Axis {
    int64_t origin;  // Where the box starts in the tensor.
    int64_t size;
    int64_t stride;  // In bytes of the source; never negative.

    bool operator==(const Axis&) const = default;
  };
  using Axes = boost::container::small_vector<Axis, 2>;

  SourcePtr source;
  int64_t offset = 0;  // Of the box's first element, in bytes.
  Axes axes;
  std::vector<ElementOp> ops;  // Turn stored elements into the tensor's, in order.

  bool operator==(const Piece&) const = default;
};

// Describes where a tensor's elements are, and holds none. Every operation is a lazy view that
// costs nothing until Read(). Immutable and cheap to copy; any thread may read. Arguments are
// checked, since they come from files and recipes: a bad one fails with kInvalid.
class Tensor {
 public:
  // An empty float32 tensor.
  Tensor();

  // `offset` and `strides` count elements. Checks that every element lies within `source`.
  static Tensor Strided(SourcePtr source, DType dtype, Shape shape,
                        const std::vector<int64_t>& strides, int64_t offset = 0);
  // All of `source`, in C order. Checks that the sizes agree.
  static Tensor Contiguous(SourcePtr source, DType dtype, Shape shape);
  // A shape without data, for a tensor that can be listed and dropped but never read.
  static Tensor Placeholder(DType dtype, Shape shape);

  struct Placed;
  // Joins parts of one dtype that cover `shape` exactly once. Refuses a gap or an overlap.
  static Tensor Mosaic(DType dtype, Shape shape, const std::vector<Placed>& parts);
  // Joins parts of one dtype that agree on every other axis.
  static Tensor Concat(const std::vector<Tensor>& parts, int axis);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  int64_t element_count() const { return element_count_; }
  uint64_t byte_count() const { return element_count_ * ElementBytes(dtype_); }
  // They cover the tensor exactly once. An empty tensor or a placeholder has none.
  std::span<const Piece> pieces() const;

  // Axis i of the result is axis order[i] of this.
  Tensor Permute(const std::vector<int>& order) const;
  // Rank 2 only.
  Tensor Transpose() const { return Permute({1, 0}); }
  // Indices start, start + step, ... below stop; 0 <= start <= stop <= size and step >= 1.
  Tensor Slice(int axis, int64_t start, int64_t stop, int64_t step = 1) const;
  // The same elements in C order.
  Tensor Reshape(Shape shape) const;
  // To float16, bfloat16, float32, float64, bool or an integer type; or complex to complex.
  Tensor Cast(DType dtype) const;
  Tensor Negate() const;
  Tensor Conjugate() const;
  // For big-endian storage.
  Tensor SwapBytes() const;

  // The tensor beneath any final reshape: the same bytes in C order, and quicker to read.
  Tensor WithoutReshape() const;

  // Whether both are the same view of the same sources, as tied weights are.
  bool SameView(const Tensor& other) const;

  // A hint that all of it will be read soon, in an order that the disk would not foresee.
  // It may wait for the disk, so it calls `check_stopped` now and then.
  void Prefetch(const std::function<void()>& check_stopped) const;

  // Copies `box` to `out`, where a step on axis i is out_strides[i] bytes. Each thread that calls
  // this needs up to kReadScratchBytes (strided_copy.h) of memory, whatever the box's size.
  void Read(const Box& box, std::byte* out, std::span<const int64_t> out_strides) const;
  // Copies elements [first, first + count) in C order.
  void ReadFlat(int64_t first, int64_t count, std::byte* out) const;

 private:
  // With Piece::Axes, this makes the usual matrix one allocation.
  using Pieces = boost::container::small_vector<Piece, 1>;

  Tensor(DType dtype, Shape shape, Pieces pieces);

  Tensor WithOp(ElementOp op) const;
  void CheckAxis(int axis) const;

  DType dtype_ = DType::kFloat32;
  Shape shape_;
  int64_t element_count_ = 0;
  std::shared_ptr<const Pieces> pieces_;
};

struct Tensor::Placed {
  std::vector<int64_t> origin;
  Tensor tensor;
};

// After a reshape that strides cannot express, a piece's source presents another tensor's elements
// in C order. Returns that tensor, or null for any other source.
const Tensor* FlattenedTensor(const Source& source);

}  // namespace pdconv
