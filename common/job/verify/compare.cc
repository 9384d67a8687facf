#include "common/job/verify/compare.h"

#include <algorithm>
#include <cstring>
#include <format>
#include <generator>
#include <mutex>
#include <numeric>

#include "common/job/verify/gather.h"
#include "common/job/verify/scalars.h"

namespace pdconv::verify {
namespace {

constexpr int64_t kMaxTileBytes = 16 * kMiB;
// A tile whose runs are this long on both sides gains nothing by growing.
constexpr int64_t kLongRunBytes = 512 * kKiB;
constexpr size_t kMaxTilesPerTask = 256;
constexpr size_t kTasksPerThread = 4;

// A tensor's axes, in the order of their strides in its source, the smallest first.
using AxisOrder = std::vector<size_t>;

AxisOrder StoredOrder(const Tensor& tensor) {
  const Piece::Axes& axes = tensor.pieces().front().axes;
  AxisOrder order(axes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::erase_if(order, [&](size_t axis) { return tensor.shape()[axis] == 1; });
  std::ranges::stable_sort(order, {}, [&](size_t axis) { return axes[axis].stride; });
  return order;
}

// The shape within `whole`, of at most `max_count` elements, whose contiguous runs are longest in
// both orders of storage.
Shape TileShape(const Shape& whole, const AxisOrder& left, const AxisOrder& right, int64_t unit,
                int64_t max_count) {
  Shape tile(whole.size(), 1);
  // Gives the length of a contiguous run of the tile, and the axis that would lengthen it.
  const auto run_in = [&](const AxisOrder& order) {
    int64_t run = 1;
    for (const size_t axis : order) {
      run *= tile[axis];
      if (tile[axis] < whole[axis]) return std::pair(run, axis);
    }
    return std::pair(INT64_MAX, whole.size());
  };
  while (true) {
    const auto [run, axis] = std::min(run_in(left), run_in(right));
    if (run >= kLongRunBytes / unit) return tile;
    const int64_t room = max_count / (ElementCount(tile) / tile[axis]);
    const int64_t size = std::min({2 * tile[axis], whole[axis], room});
    if (size <= tile[axis]) return tile;
    tile[axis] = size;
  }
}

// Cuts `whole` into boxes of at most `size`, in C order. Both must outlive the generator.
std::generator<const Box&> Subdivide(const Box& whole, const Shape& size) {
  Box part = whole;
  for (bool more = true; more;) {
    const auto left_on = [&](size_t i) {
      return whole.origin[i] + whole.shape[i] - part.origin[i];
    };
    for (size_t i = 0; i < size.size(); ++i) part.shape[i] = std::min(size[i], left_on(i));
    co_yield part;
    more = false;
    for (size_t i = size.size(); i-- > 0 && !more;) {
      more = left_on(i) > size[i];
      part.origin[i] = more ? part.origin[i] + size[i] : whole.origin[i];
    }
  }
}

Shape Position(int64_t index, const Shape& shape) {
  Shape position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position[axis] = index % shape[axis];
  }
  return position;
}

// Where the `index`th element of `box` is among those of a tensor of `shape`.
int64_t IndexInTensor(const Box& box, int64_t index, const Shape& shape) {
  const Shape position = Position(index, box.shape);
  int64_t result = 0;
  for (size_t i = 0; i < shape.size(); ++i)
    result = result * shape[i] + box.origin[i] + position[i];
  return result;
}

bool IsCast(const Tensor& tensor) {
  return std::ranges::any_of(tensor.pieces(), [](const Piece& piece) {
    const Tensor* inner = FlattenedTensor(*piece.source);
    return std::ranges::contains(piece.ops, ElementOp::Kind::kCast, &ElementOp::kind) ||
           (inner != nullptr && IsCast(*inner));
  });
}

// The same box of both tensors. Its expected elements are gathered all at once, and those found in
// the output are gathered a slice at a time.
struct Tile {
  Comparison* comparison;
  Tensor expected;
  Tensor found;
  Box box;
  Shape slice;

  int64_t bytes() const { return ElementCount(box.shape) * ElementBytes(found.dtype()); }
  int64_t slice_bytes() const { return ElementCount(slice) * ElementBytes(found.dtype()); }
};

class TiledComparison {
 public:
  TiledComparison(Executor& executor, const Cancellation& cancellation, ProgressCounter& progress)
      : max_tile_bytes_(std::min(kMaxTileBytes, static_cast<int64_t>(executor.arena().size()) /
                                                    (executor.threads() + 1) / 2)),
        progress_(progress),
        tasks_(executor, cancellation, [&] { progress.Report(); }) {}

  void Run(std::vector<Comparison>& comparisons, Payloads& payloads) {
    double total = 0;
    for (const Comparison& each : comparisons)
      total += static_cast<double>(each.found->byte_count());
    progress_.Begin(v1::Progress::VERIFYING, 0, static_cast<uint64_t>(total));
    double posted = 0;
    for (Comparison& comparison : comparisons) {
      if (comparison.found->element_count() == 0) continue;
      Add(comparison);
      posted += static_cast<double>(comparison.found->byte_count());
      if (batch_.empty()) payloads.PostChecks(tasks_, posted / total);
    }
    PostBatch();
    payloads.FinishChecks(tasks_);
    progress_.Report();
  }

 private:
  void Add(Comparison& comparison) {
    const Tensor expected = comparison.expected->WithoutReshape();
    const Tensor found = comparison.found->Reshape(expected.shape());
    const int64_t unit = ElementBytes(found.dtype());
    const AxisOrder order = StoredOrder(found);
    const Shape size =
        TileShape(found.shape(), StoredOrder(expected), order, unit, max_tile_bytes_ / unit);
    const bool in_c_order = std::ranges::is_sorted(order, std::greater());
    const Shape slice = in_c_order ? TileShape(size, order, order, unit, INT64_MAX) : size;
    for (const Box whole = Box::Whole(found.shape()); const Box& box : Subdivide(whole, size)) {
      const Tile& tile = batch_.emplace_back(Tile{&comparison, expected, found, box, slice});
      batch_bytes_ += tile.bytes();
      buffer_bytes_ = std::max(buffer_bytes_, tile.bytes() + tile.slice_bytes());
      if (batch_bytes_ >= kMaxTileBytes / 2 || batch_.size() == kMaxTilesPerTask) PostBatch();
    }
  }

  void PostBatch() {
    if (batch_.empty()) return;
    // The output was written past the page cache, so these tasks often wait for the disk. Several
    // run for each core, to keep both the disk and the cores busy.
    const size_t at_once = kTasksPerThread * tasks_.executor().threads();
    tasks_.executor().arena().Expect(buffer_bytes_, at_once);
    tasks_.Wait(at_once - 1);
    Arena::Buffer buffer = tasks_.Borrow(std::exchange(buffer_bytes_, 0));
    tasks_.Post(Executor::Pool::kDisk,
                [this, buffer = std::move(buffer), tiles = std::exchange(batch_, {})] {
                  Gatherer gatherer;
                  for (const Tile& tile : tiles) {
                    if (MayHoldFirstDifference(tile)) Compare(tile, gatherer, buffer.get());
                    progress_.done() += tile.bytes();
                  }
                });
    batch_bytes_ = 0;
  }

  bool MayHoldFirstDifference(const Tile& tile) {
    const std::lock_guard lock(mutex_);
    return IndexInTensor(tile.box, 0, tile.found.shape()) < tile.comparison->first.index;
  }

  void Compare(const Tile& tile, Gatherer& gatherer, std::byte* buffer) {
    const std::byte* expected = buffer;
    std::byte* found = buffer + tile.bytes();
    gatherer.Gather(tile.expected, tile.box, buffer);
    for (const Box& slice : Subdivide(tile.box, tile.slice)) {
      const int64_t bytes = ElementCount(slice.shape) * ElementBytes(tile.found.dtype());
      gatherer.Gather(tile.found, slice, found);
      if (std::memcmp(expected, found, bytes) != 0 &&
          RecordDifference(tile, slice, expected, found)) {
        return;
      }
      expected += bytes;
    }
  }

  // Returns false if only the bits of NaNs differ, which a cast is free to choose.
  bool RecordDifference(const Tile& tile, const Box& slice, const std::byte* expected,
                        const std::byte* found) {
    const DType dtype = tile.found.dtype();
    const int64_t unit = ElementBytes(dtype);
    const int64_t count = ElementCount(slice.shape);
    const bool is_cast = IsCast(tile.expected);
    for (int64_t i = 0; i < count; ++i, expected += unit, found += unit) {
      if (std::memcmp(expected, found, unit) == 0) continue;
      if (is_cast && EqualButForNaNs(dtype, expected, found)) continue;
      Comparison::Difference difference{IndexInTensor(slice, i, tile.found.shape())};
      std::memcpy(difference.expected, expected, unit);
      std::memcpy(difference.found, found, unit);
      const std::lock_guard lock(mutex_);
      if (difference.index < tile.comparison->first.index) tile.comparison->first = difference;
      return true;
    }
    return false;
  }

  int64_t max_tile_bytes_;
  ProgressCounter& progress_;
  std::vector<Tile> batch_;
  int64_t batch_bytes_ = 0;
  int64_t buffer_bytes_ = 0;
  std::mutex mutex_;
  TaskGroup tasks_;
};

}  // namespace

std::string Comparison::Describe() const {
  return std::format(
      "element {} is {}, not {}", FormatShape(Position(first.index, expected->shape())),
      FormatElement(found->dtype(), first.found), FormatElement(found->dtype(), first.expected));
}

void CompareElements(std::vector<Comparison>& comparisons, Payloads& payloads, Executor& executor,
                     const Cancellation& cancellation, ProgressCounter& progress) {
  TiledComparison(executor, cancellation, progress).Run(comparisons, payloads);
}

}  // namespace pdconv::verify
