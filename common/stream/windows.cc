// There are three kinds of window:
//   - A packed window holds literals and whole small tensors, side by side.
//   - A slab is a contiguous stretch of one large tensor. If the tensor is rearranged, the slab is
//     as large as it can be, so that the input is read in long runs, and only once if it all fits.
//   - A tile is some columns of some rows. It is for a matrix so tall that a slab of whole output
//     rows would take only a sliver of each input row.
#include "common/stream/windows.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <utility>

#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

constexpr size_t kMaxPackedFills = 2048;
// Each slab of a transposed tensor reads from all over its input. Up to this many slabs, that costs
// less than the short writes of tiles.
constexpr uint64_t kMaxSlabPasses = 8;
// A direct write costs about as much as this many reads from the page cache.
constexpr double kWriteCostInReads = 50;
// Each run of a tile leaves a shared block in memory until the next tile completes it. With runs at
// least this long, those blocks take no more than a tenth of the arena's size.
constexpr uint64_t kMinTileRunBytes = 64 * kKiB;
// One task writes at least this much to each output row, since shorter runs waste cache lines.
constexpr int64_t kMinBandRunBytes = 1024;

// A tensor may have many pieces. The middle one stands for them all in choosing how to cut it.
const Piece& TypicalPiece(const Tensor& tensor) {
  return tensor.pieces()[tensor.pieces().size() / 2];
}

// Whether stepping along `axis` of the output is a shorter step in the input than some later axis.
bool IsRearrangedAt(const Tensor& tensor, int axis) {
  const auto& axes = TypicalPiece(tensor).axes;
  return axes[axis].stride > 0 &&
         std::any_of(axes.begin() + axis + 1, axes.end(),
                     [&](const Piece::Axis& later) { return later.stride > axes[axis].stride; });
}

// Whether the tensor is rearranged, before or after a reshape that strides cannot express.
bool IsReadOutOfOrder(const Tensor& tensor) {
  const Tensor* reshaped = FlattenedTensor(*TypicalPiece(tensor).source);
  return IsRearrangedAt(tensor, 0) || (reshaped != nullptr && IsReadOutOfOrder(*reshaped));
}

// The first axis on which one step spans at most `bytes`.
int AxisThatFits(const std::vector<int64_t>& strides, uint64_t bytes) {
  const auto fits = [&](int64_t stride) { return static_cast<uint64_t>(stride) <= bytes; };
  return static_cast<int>(std::ranges::find_if(strides, fits) - strides.begin());
}

// The size of the fewest equal parts of `size` that are at most `most` each.
int64_t EvenPart(int64_t size, uint64_t most) {
  return CeilDiv(size, CeilDiv(size, static_cast<int64_t>(most)));
}

// Collects literals and small tensors into packed windows.
class WindowPacker {
 public:
  explicit WindowPacker(uint64_t max_bytes) : max_bytes_(max_bytes) {}

  bool empty() const { return window_.tasks.empty(); }
  bool HasRoomFor(uint64_t bytes) const {
    return empty() || (window_.run_bytes + bytes <= max_bytes_ &&
                       window_.tasks.front().size() < kMaxPackedFills);
  }

  void Add(Fill fill, uint64_t file_offset, uint64_t bytes) {
    if (empty()) {
      window_.file_offset = file_offset;
      window_.tasks.emplace_back();
    }
    fill.buffer_offset = window_.buffer_offset() + window_.run_bytes;
    window_.tasks.front().push_back(std::move(fill));
    window_.run_bytes += bytes;
  }

  Window Take() { return std::exchange(window_, {}); }

 private:
  uint64_t max_bytes_;
  Window window_;
};

// Cuts one large tensor into slabs or tiles.
class TensorCutter {
 public:
  // The segment's tensor starts at `position` in the file.
  TensorCutter(const Segment& segment, uint64_t position, const WindowLimits& limits)
      : segment_(segment),
        position_(position),
        plain_bytes_(limits.plain_bytes),
        large_bytes_(limits.large_bytes - 2 * kBlockBytes),
        tensor_(segment.tensor.WithoutReshape()),
        unit_(ElementBytes(tensor_.dtype())) {}

  std::generator<Window> Windows() const {
    const std::optional<uint64_t> tile_run_bytes = TileRunBytes();
    return tile_run_bytes ? Tiles(*tile_run_bytes) : Slabs();
  }

 private:
  std::generator<Window> Slabs() const {
    const Shape& shape = tensor_.shape();
    const std::vector<int64_t> strides = ContiguousStrides(shape, unit_);
    bool rearranged = false;
    for (int axis = AxisThatFits(strides, plain_bytes_); axis >= 0; --axis) {
      rearranged = rearranged || IsRearrangedAt(tensor_, axis);
    }
    const uint64_t most = rearranged ? large_bytes_ : plain_bytes_;
    const int axis = AxisThatFits(strides, most);
    const int64_t step = EvenPart(shape[axis], most / strides[axis]);

    Box box = Box::Whole(shape);
    for (int64_t done = 0; done < tensor_.element_count() * unit_;) {
      for (int outer = 0; outer <= axis; ++outer) {
        box.origin[outer] = done / strides[outer] % shape[outer];
        box.shape[outer] = 1;
      }
      box.shape[axis] = std::min(step, shape[axis] - box.origin[axis]);
      const int64_t bytes = box.shape[axis] * strides[axis];
      co_yield WithFills(
          {.file_offset = position_ + done, .run_bytes = static_cast<uint64_t>(bytes)}, box,
          strides);
      done += bytes;
    }
  }

  // The most that a tile should take of each row, or nothing if the tensor is better cut in slabs.
  std::optional<uint64_t> TileRunBytes() const {
    if (tensor_.rank() != 2 || tensor_.byte_count() <= kMaxSlabPasses * large_bytes_ ||
        !IsRearrangedAt(tensor_, 0)) {
      return std::nullopt;
    }
    const uint64_t row_bytes = tensor_.shape()[1] * unit_;
    // For a tile of a given area, this width makes its reads and its writes cost the same.
    const auto balanced = static_cast<uint64_t>(
        std::sqrt(kWriteCostInReads * static_cast<double>(large_bytes_ * unit_)));
    const uint64_t widest =
        std::max({balanced, kMinTileRunBytes, large_bytes_ / tensor_.shape()[0] / 2});
    if (row_bytes <= 2 * widest || widest + 3 * kBlockBytes > large_bytes_) return std::nullopt;
    return widest;
  }

  std::generator<Window> Tiles(uint64_t widest) const {
    const int64_t rows = tensor_.shape()[0];
    const int64_t columns = tensor_.shape()[1];
    const uint64_t row_bytes = columns * unit_;
    const int64_t width = EvenPart(columns, widest / unit_);
    const uint64_t pitch =
        RoundUp(width * unit_, kBlockBytes) + kBlockBytes + row_bytes % kBlockBytes;
    const int64_t height = EvenPart(rows, large_bytes_ / pitch);
    for (int64_t row = 0; row < rows; row += height) {
      for (int64_t column = 0; column < columns; column += width) {
        const Box box{{row, column},
                      {std::min(height, rows - row), std::min(width, columns - column)}};
        co_yield WithFills({.file_offset = position_ + row * row_bytes + column * unit_,
                            .run_bytes = static_cast<uint64_t>(box.shape[1] * unit_),
                            .run_count = static_cast<uint64_t>(box.shape[0]),
                            .file_pitch = row_bytes,
                            .buffer_pitch = pitch,
                            .row_continues = column + width < columns},
                           box, {static_cast<int64_t>(pitch), unit_});
      }
    }
  }

  // Gives `window` the tasks that fill it with `box`. Each task takes a band of the box, cut along
  // the axis that is outermost in the input, so that it reads one stretch of the input.
  Window WithFills(Window window, const Box& box, const std::vector<int64_t>& strides) const {
    const auto& axes = TypicalPiece(tensor_).axes;
    const auto bands =
        static_cast<int64_t>(CeilDiv(window.run_bytes * window.run_count, plain_bytes_));
    const auto rank = [&](int axis) {
      return std::pair(std::min(box.shape[axis], bands), axes[axis].stride);
    };
    int axis = 0;
    for (int next = 1; next < tensor_.rank(); ++next) {
      if (rank(next) > rank(axis)) axis = next;
    }
    const int64_t granule = std::max<int64_t>(kMinBandRunBytes / strides[axis], 1);
    const int64_t step = CeilDiv(CeilDiv(box.shape[axis], bands), granule) * granule;
    for (int64_t start = 0; start < box.shape[axis]; start += step) {
      Box band = box;
      band.origin[axis] += start;
      band.shape[axis] = std::min(step, box.shape[axis] - start);
      window.tasks.push_back(
          {{.segment = &segment_,
            .buffer_offset = window.buffer_offset() + start * strides[axis],
            .part = std::make_shared<Fill::Part>(Fill::Part{tensor_, std::move(band), strides})}});
    }
    if (window.file_offset == position_ && IsReadOutOfOrder(tensor_)) {
      window.read_ahead = &segment_.tensor;
    }
    return window;
  }

  const Segment& segment_;
  uint64_t position_;
  uint64_t plain_bytes_;
  uint64_t large_bytes_;
  Tensor tensor_;
  int64_t unit_;
};

std::generator<Window> CutFile(const OutputFile& file, WindowLimits limits) {
  WindowPacker packer(limits.plain_bytes);
  uint64_t position = 0;
  for (const Segment& segment : file.segments) {
    for (std::string_view rest = segment.literal; !rest.empty();) {
      const std::string_view literal = rest.substr(0, limits.plain_bytes);
      if (!packer.HasRoomFor(literal.size())) co_yield packer.Take();
      packer.Add({.segment = &segment, .literal = literal}, position, literal.size());
      position += literal.size();
      rest.remove_prefix(literal.size());
    }
    const uint64_t bytes = segment.tensor.byte_count();
    if (bytes == 0) continue;
    if (!packer.HasRoomFor(bytes)) co_yield packer.Take();
    if (bytes <= limits.plain_bytes) {
      packer.Add({.segment = &segment}, position, bytes);
    } else {
      const TensorCutter cutter(segment, position, limits);
      co_yield std::ranges::elements_of(cutter.Windows());
    }
    position += bytes;
  }
  if (!packer.empty()) co_yield packer.Take();
}

}  // namespace

void Fill::CopyTo(std::byte* buffer) const {
  std::byte* out = buffer + buffer_offset;
  if (!literal.empty()) {
    std::memcpy(out, literal.data(), literal.size());
    return;
  }
  WithContext([&] { return "tensor " + Quote(segment->name); },
              [&] {
                if (part != nullptr) return part->tensor.Read(part->box, out, part->strides);
                const Tensor whole = segment->tensor.WithoutReshape();
                whole.ReadFlat(0, whole.element_count(), out);
              });
}

uint64_t Window::buffer_offset() const { return file_offset % kBlockBytes; }

uint64_t Window::buffer_bytes() const {
  return RoundUp(buffer_offset() + (run_count - 1) * buffer_pitch + run_bytes, kBlockBytes);
}

uint64_t LargestWindowBytes(const OutputFile& file, const WindowLimits& limits) {
  uint64_t largest = limits.plain_bytes;
  for (const Segment& segment : file.segments) {
    const uint64_t bytes = std::min(segment.tensor.byte_count(), limits.large_bytes);
    if (bytes > largest && IsRearrangedAt(segment.tensor.WithoutReshape(), 0)) largest = bytes;
  }
  return largest;
}

std::generator<Window> WindowsOf(const OutputFile& file, const WindowLimits& limits) {
  return CutFile(file, limits);
}

}  // namespace pdconv
