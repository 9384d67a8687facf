#include <random>

#include "common/base/checked.h"
#include "common/tensor/tensor.h"

namespace pdconv {
namespace {

constexpr size_t kMaxPieces = 1 << 18;

// Checks that boxes cover a shape exactly once, in a single pass. Comparing every pair of boxes
// would be too slow for the thousands of chunks of a distributed checkpoint.
//
// Each coordinate is replaced by a pseudo-random number, and the boxes' volumes are computed from
// those, modulo a prime. If the boxes cover the shape exactly once, their volumes add up to the
// shape's. If there is a gap or an overlap, the odds of that are below 2^-55.
class ScrambledVolume {
 public:
  void Add(const std::vector<int64_t>& origin, const Shape& shape) {
    uint64_t volume = 1;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const uint64_t length =
          Scramble(axis, origin[axis] + shape[axis]) + kPrime - Scramble(axis, origin[axis]);
      volume = static_cast<uint64_t>(__uint128_t{volume} * length % kPrime);
    }
    sum_ = (sum_ + volume) % kPrime;
  }

  bool operator==(const ScrambledVolume&) const = default;

 private:
  static constexpr uint64_t kPrime = (uint64_t{1} << 61) - 1;

  static uint64_t Scramble(size_t axis, int64_t coordinate) {
    static const uint64_t seed = std::mt19937_64(std::random_device()())();
    uint64_t bits = seed + (static_cast<uint64_t>(coordinate) << 5 | axis);
    for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 31) * (seed | 1);
    return bits % kPrime;
  }

  uint64_t sum_ = 0;
};

void CheckFits(const Tensor::Placed& part, DType dtype, const Shape& shape) {
  if (part.tensor.dtype() != dtype) {
    Refuse("cannot join {} with {}; cast one first", Name(part.tensor.dtype()), Name(dtype));
  }
  bool fits = part.origin.size() == shape.size() && part.tensor.shape().size() == shape.size();
  for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
    fits = part.origin[axis] >= 0 && part.origin[axis] <= shape[axis] - part.tensor.shape()[axis];
  }
  if (!fits) {
    Refuse("a chunk of {} at {} does not fit in {}", FormatShape(part.tensor.shape()),
           FormatShape(part.origin), FormatShape(shape));
  }
}

void CheckCover(const Shape& shape, const std::vector<Tensor::Placed>& parts) {
  const int64_t needed = ElementCount(shape);
  int64_t present = 0;
  ScrambledVolume covered;
  for (const auto& [origin, tensor] : parts) {
    present = CheckedAdd(present, tensor.element_count());
    covered.Add(origin, tensor.shape());
  }
  ScrambledVolume whole;
  whole.Add(Box::Whole(shape).origin, shape);
  if (present == needed && covered == whole) return;
  Refuse("its chunks {}: they hold {} elements for the {} of {}; use a complete checkpoint",
         present < needed ? "leave a gap" : "overlap", present, needed, FormatShape(shape));
}

}  // namespace

Tensor Tensor::Mosaic(DType dtype, Shape shape, const std::vector<Placed>& parts) {
  ElementCount(shape);
  size_t piece_count = 0;
  bool has_data = true;
  for (const Placed& part : parts) {
    CheckFits(part, dtype, shape);
    piece_count += part.tensor.pieces().size();
    has_data = has_data && (part.tensor.element_count() == 0 || !part.tensor.pieces().empty());
  }
  CheckCover(shape, parts);
  if (!has_data) return Placeholder(dtype, std::move(shape));
  if (piece_count > kMaxPieces) {
    Refuse("a tensor is joined from more than the limit of {} pieces", kMaxPieces);
  }

  Pieces pieces;
  pieces.reserve(piece_count);
  for (const auto& [origin, tensor] : parts) {
    for (const Piece& piece : tensor.pieces()) {
      Piece& moved = pieces.emplace_back(piece);
      for (size_t axis = 0; axis < origin.size(); ++axis) moved.axes[axis].origin += origin[axis];
    }
  }
  return {dtype, std::move(shape), std::move(pieces)};
}

Tensor Tensor::Concat(const std::vector<Tensor>& parts, int axis) {
  if (parts.empty()) Refuse("there is nothing to join");
  const Tensor& first = parts.front();
  first.CheckAxis(axis);
  Shape shape = first.shape();
  std::vector<int64_t> origin(shape.size());
  std::vector<Placed> placed;
  placed.reserve(parts.size());
  for (const Tensor& part : parts) {
    if (part.rank() == first.rank()) shape[axis] = part.shape()[axis];
    if (part.shape() != shape) {
      Refuse("cannot join {} with {} on axis {}: their other axes differ",
             FormatShape(first.shape()), FormatShape(part.shape()), axis);
    }
    placed.push_back({origin, part});
    origin[axis] = CheckedAdd(origin[axis], shape[axis]);
  }
  shape[axis] = origin[axis];
  return Mosaic(first.dtype(), std::move(shape), placed);
}

}  // namespace pdconv
