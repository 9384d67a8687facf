#include "common/job/verify/gather.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "common/base/sizes.h"
#include "common/job/verify/scalars.h"

namespace pdconv::verify {
namespace {

using Axis = Gatherer::Axis;

// A strip stays in the cache while it is changed and rearranged.
constexpr int64_t kStripBytes = 512 * kKiB;
constexpr int64_t kLineBytes = 64;
// A strip takes at least this many rows of the source, to fill whole cache lines when transposed.
constexpr int64_t kMinStripRows = kLineBytes;
// Reading over a gap this short is quicker than a second read.
constexpr int64_t kMaxGapBytes = 4 * kKiB;
constexpr int64_t kStretchBytes = 64 * kKiB;

std::byte* Room(std::vector<std::byte>& buffer, int64_t bytes) {
  if (std::ssize(buffer) < bytes) buffer.resize(bytes);
  return buffer.data();
}

int64_t CountOf(std::span<const Axis> axes) {
  int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.size;
  return count;
}

// The distance from the first byte of the source that the axes reach to the end of the last.
int64_t ExtentOf(std::span<const Axis> axes, int64_t unit) {
  for (const Axis& axis : axes) unit += (axis.size - 1) * axis.from;
  return unit;
}

// Describes the same copy in the fewest axes.
std::vector<Axis> Merged(std::span<const Axis> axes) {
  std::vector<Axis> merged;
  for (Axis axis : axes) {
    if (axis.size == 1) continue;
    if (!merged.empty() && merged.back().from == axis.size * axis.from &&
        merged.back().to == axis.size * axis.to) {
      axis.size *= merged.back().size;
      merged.pop_back();
    }
    merged.push_back(axis);
  }
  return merged;
}

// Splits `axis` in two, and calls visit(from, to) with the offsets of each half. During each call,
// `axis` has the size of that half.
template <typename Visit>
void ForEachHalf(Axis& axis, const Visit& visit) {
  const int64_t size = axis.size;
  // The first half is a power of two, so that after repeated splits only the last has an odd size.
  const auto first = static_cast<int64_t>(std::bit_floor<uint64_t>(size - 1));
  axis.size = first;
  visit(0, 0);
  axis.size = size - first;
  visit(first * axis.from, first * axis.to);
  axis.size = size;
}

// Transposes a square whose side is one cache line, so that reads and writes both move whole lines.
template <size_t kUnit>
void TransposeSquare(const std::byte* in, int64_t in_pitch, std::byte* out, int64_t out_pitch) {
  constexpr int kSide = kLineBytes / kUnit;
  std::byte square[kSide][kLineBytes];
  for (int row = 0; row < kSide; ++row) std::memcpy(square[row], in + row * in_pitch, kLineBytes);
  for (int column = 0; column < kSide; ++column, out += out_pitch) {
    __builtin_prefetch(out + kSide * out_pitch, 1, 2);
#pragma GCC unroll 32
    for (int row = 0; row < kSide; ++row) {
      std::memcpy(out + row * kUnit, square[row] + column * kUnit, kUnit);
    }
  }
}

template <size_t kUnit>
void CopyGrid(const std::byte* in, std::byte* out, Axis rows, Axis columns) {
  constexpr int64_t kSide = kLineBytes / kUnit;
  const bool transposes = columns.from == kUnit && rows.to == kUnit;
  for (int64_t left = 0; left < columns.size; left += kSide) {
    for (int64_t top = 0; top < rows.size; top += kSide) {
      const std::byte* from = in + top * rows.from + left * columns.from;
      std::byte* to = out + top * rows.to + left * columns.to;
      const int64_t height = std::min(kSide, rows.size - top);
      const int64_t width = std::min(kSide, columns.size - left);
      if (transposes && height == kSide && width == kSide) {
        TransposeSquare<kUnit>(from, rows.from, to, columns.to);
        continue;
      }
      for (int64_t row = 0; row < height; ++row, from += rows.from, to += rows.to) {
        for (int64_t i = 0; i < width; ++i) {
          std::memcpy(to + i * columns.to, from + i * columns.from, kUnit);
        }
      }
    }
  }
}

void CopyMemory(const std::byte* in, std::byte* out, std::span<const Axis> axes, int64_t unit) {
  const Axis single{1, unit, unit};
  const Axis columns = axes.empty() ? single : axes.back();
  const bool is_run = columns.from == unit && columns.to == unit;
  if (axes.size() > (is_run ? 1 : 2)) {
    for (int64_t i = 0; i < axes[0].size; ++i) {
      CopyMemory(in + i * axes[0].from, out + i * axes[0].to, axes.subspan(1), unit);
    }
  } else if (is_run) {
    std::memcpy(out, in, columns.size * unit);
  } else {
    const auto copy = unit == 1   ? CopyGrid<1>
                      : unit == 2 ? CopyGrid<2>
                      : unit == 4 ? CopyGrid<4>
                      : unit == 8 ? CopyGrid<8>
                                  : CopyGrid<16>;
    copy(in, out, axes.size() == 2 ? axes[0] : single, columns);
  }
}

// Gathers the elements [first, stop) of `box`, in which the axes before `axis` have size 1.
void GatherRange(Gatherer& gatherer, const Tensor& tensor, Box box, size_t axis, int64_t first,
                 int64_t stop, std::byte* out) {
  const int64_t count = ElementCount(box.shape);
  if (stop - first == count) return gatherer.Gather(tensor, box, out);
  const int64_t row = count / box.shape[axis];
  while (first < stop) {
    const int64_t skipped = first % row;
    const int64_t rows = skipped == 0 ? std::max<int64_t>((stop - first) / row, 1) : 1;
    const int64_t taken = std::min(rows * row - skipped, stop - first);
    box.origin[axis] = first / row;
    box.shape[axis] = rows;
    GatherRange(gatherer, tensor, box, axis + 1, skipped, skipped + taken, out);
    first += taken;
    out += taken * ElementBytes(tensor.dtype());
  }
}

// Gathers a reshaped tensor by itself, since that source's Read() would run the conversion's
// kernels.
void ReadSource(const Source& source, int64_t offset, int64_t length, std::byte* out) {
  const Tensor* flattened = FlattenedTensor(source);
  if (flattened == nullptr) return source.Read(offset, {out, static_cast<size_t>(length)});
  const int64_t unit = ElementBytes(flattened->dtype());
  Gatherer inner;
  GatherRange(inner, *flattened, Box::Whole(flattened->shape()), 0, offset / unit,
              (offset + length) / unit, out);
}

}  // namespace

void Gatherer::Gather(const Tensor& tensor, const Box& box, std::byte* out) {
  const int64_t unit = ElementBytes(tensor.dtype());
  const std::vector<int64_t> steps = ContiguousStrides(box.shape, unit);
  std::vector<Axis> axes;
  for (const Piece& piece : tensor.pieces()) {
    int64_t from = piece.offset;
    int64_t to = 0;
    axes.clear();
    for (const auto& [origin, size, stride] : piece.axes) {
      const size_t axis = axes.size();
      const int64_t start = std::max(origin, box.origin[axis]);
      const int64_t stop = std::min(origin + size, box.origin[axis] + box.shape[axis]);
      axes.push_back({std::max<int64_t>(stop - start, 0), stride, steps[axis]});
      from += (start - origin) * stride;
      to += (start - box.origin[axis]) * steps[axis];
    }
    if (CountOf(axes) == 0) continue;
    std::ranges::sort(axes, std::greater(), &Axis::from);
    axes = Merged(axes);
    if (piece.ops.empty() && (axes.empty() || axes.back().to == unit)) {
      Fetch(*piece.source, unit, from, axes, out + to);
    } else {
      CopyInStrips(piece, unit, from, axes, out + to);
    }
  }
}

void Gatherer::CopyInStrips(const Piece& piece, int64_t unit, int64_t offset, std::span<Axis> axes,
                            std::byte* out) {
  int64_t widest = unit;
  for (const ElementOp& op : piece.ops) widest = std::max(widest, ElementBytes(op.from));
  if (CountOf(axes) * widest <= kStripBytes) return CopyStrip(piece, unit, offset, axes, out);
  Axis& outermost = *std::ranges::find_if(
      axes, [&](const Axis& axis) { return axis.size > (axis.to == unit ? kMinStripRows : 1); });
  ForEachHalf(outermost, [&](int64_t from, int64_t to) {
    CopyInStrips(piece, unit, offset + from, axes, out + to);
  });
}

// Packs the elements in the source's order, changes them, and puts them in their places.
void Gatherer::CopyStrip(const Piece& piece, int64_t unit, int64_t offset,
                         std::span<const Axis> axes, std::byte* out) {
  const int64_t stored_unit = piece.ops.empty() ? unit : ElementBytes(piece.ops.front().from);
  std::vector<Axis> packing(axes.begin(), axes.end());
  std::vector<Axis> placing = packing;
  int64_t count = 1;
  for (size_t i = axes.size(); i-- > 0; count *= axes[i].size) {
    packing[i].to = count * stored_unit;
    placing[i].from = count * unit;
  }
  packing = Merged(packing);
  Fetch(*piece.source, stored_unit, offset, packing, Room(strip_, count * stored_unit));
  for (const ElementOp& op : piece.ops) {
    ApplyScalar(op, strip_.data(), Room(changed_, count * ElementBytes(op.to)), count);
    strip_.swap(changed_);
  }
  CopyMemory(strip_.data(), out, Merged(placing), unit);
}

void Gatherer::Fetch(const Source& source, int64_t unit, int64_t offset, std::span<Axis> axes,
                     std::byte* out) {
  while (!axes.empty() && axes[0].size == 1) axes = axes.subspan(1);
  const int64_t extent = ExtentOf(axes, unit);
  if (axes.empty() || (axes.size() == 1 && axes[0].from == unit && axes[0].to == unit)) {
    return ReadSource(source, offset, extent, out);
  }
  if (extent <= kStretchBytes && axes[0].from - ExtentOf(axes.subspan(1), unit) <= kMaxGapBytes) {
    ReadSource(source, offset, extent, Room(stretch_, extent));
    return CopyMemory(stretch_.data(), out, axes, unit);
  }
  ForEachHalf(axes[0], [&](int64_t from, int64_t to) {
    Fetch(source, unit, offset + from, axes, out + to);
  });
}

}  // namespace pdconv::verify
