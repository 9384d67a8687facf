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

// A rectangular part of a tensor whose elements are one strided view of a source.
struct Piece {
  struct Axis {
    int64_t origin;  // Where the box starts in the tensor.
    int64_t size;
    int64_t stride;  // In bytes of the source; never negative.

    bool operator==(const Axis&) const = default;
  };
  using Axes = boost::container::small_vector<Axis, 2>;

  SourcePtr source;
  // Where the piece's first element is in the source, in bytes.
  int64_t offset = 0;
  Axes axes;
  // The operations that turn stored elements into the tensor's elements, in order.
  std::vector<ElementOp> ops;

  bool operator==(const Piece&) const = default;
};

// Describes where a tensor's elements are stored, without holding any of them. Every operation
// returns a lazy view, and no data moves until Read(). A tensor is immutable and cheap to copy, and
// any thread may read it. Arguments come from files and recipes, so they are checked, and a bad one
// fails with kInvalid.
class Tensor {
 public:
  // An empty float32 tensor.
  Tensor();

  // A strided view of `source`. `offset` and `strides` count elements, not bytes. Checks that every
  // element lies within the source.
  static Tensor Strided(SourcePtr source, DType dtype, Shape shape,
                        const std::vector<int64_t>& strides, int64_t offset = 0);
  // A view of all of `source` in C order. Checks that the shape accounts for exactly its size.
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
  // The pieces cover the tensor exactly once. An empty tensor or a placeholder has none.
  std::span<const Piece> pieces() const;

  // Axis i of the result is axis order[i] of this.
  Tensor Permute(const std::vector<int>& order) const;
  // The tensor must have rank 2.
  Tensor Transpose() const { return Permute({1, 0}); }
  // Takes the indices start, start + step, ... that are below stop, on one axis. Requires 0 <=
  // start <= stop <= size and step >= 1.
  Tensor Slice(int axis, int64_t start, int64_t stop, int64_t step = 1) const;
  // Returns the same elements, in C order, with another shape.
  Tensor Reshape(Shape shape) const;
  // A real tensor may be cast to any real type but float8, and a complex one to a complex type.
  Tensor Cast(DType dtype) const;
  Tensor Negate() const;
  Tensor Conjugate() const;
  // Reverses the bytes of each number, for data that is stored big-endian.
  Tensor SwapBytes() const;

  // Returns this tensor as it was before a final reshape that strides could not express, or else
  // this tensor itself. Both have the same bytes in C order, but the former is quicker to read.
  Tensor WithoutReshape() const;

  // Whether both are the same view of the same sources, as tied weights are.
  bool SameView(const Tensor& other) const;

  // Hints that the whole tensor will soon be read, in an order that the kernel's read-ahead would
  // not predict. This may wait for the disk, so it calls `check_stopped` from time to time.
  void Prefetch(const std::function<void()>& check_stopped) const;

  // Copies `box` to `out`, where a step on axis i is out_strides[i] bytes. Each thread that calls
  // this needs up to kReadScratchBytes (strided_copy.h) of memory, whatever the box's size.
  void Read(const Box& box, std::byte* out, std::span<const int64_t> out_strides) const;
  // Copies elements [first, first + count) in C order.
  void ReadFlat(int64_t first, int64_t count, std::byte* out) const;

 private:
  // This and Piece::Axes are small vectors, so that an ordinary matrix needs only one allocation
  // for its pieces.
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

// A reshape that strides cannot express gives a piece whose source presents the original tensor's
// elements in C order. If `source` is such a source, returns that tensor, and otherwise null.
const Tensor* FlattenedTensor(const Source& source);

}  // namespace pdconv
