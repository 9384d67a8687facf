// Three kinds of window:
//   - packed: literals and whole small tensors, side by side;
//   - slab: a contiguous stretch of one large tensor. If the tensor is rearranged, the slab is as
//     large as can be, so that its input is read in long runs, and in one pass if all of it fits;
//   - tile: some columns of some rows, for a matrix so tall that a slab of whole output rows would
//     take only a sliver of each input row.
#include "common/stream/windows.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

constexpr size_t kMaxPackedFills = 2048;
// Up to here, going over the input again costs less than the short writes of tiles.
constexpr uint64_t kMaxSlabPasses = 8;
// A direct write costs about this many reads from the page cache.
constexpr double kWriteCostInReads = 50;
// Keeps a band's seams to a tenth of the arena.
constexpr uint64_t kMinTileRunBytes = 64 * kKiB;
// What one task writes to each output row, at least: shorter runs waste cache lines.
constexpr int64_t kMinBandRunBytes = 1024;

// The piece that stands for the tensor when choosing how to cut it.
const Piece::Axes& TypicalAxes(const Tensor& tensor) {
  return tensor.pieces()[tensor.pieces().size() / 2].axes;
}

// Whether stepping along `axis` of the output is a shorter step in the input than some later axis.
bool IsRearrangedAt(const Tensor& tensor, int axis) {
  const auto& axes = TypicalAxes(tensor);
  return axes[axis].stride > 0 &&
         std::any_of(axes.begin() + axis + 1, axes.end(),
                     [&](const Piece::Axis& later) { return later.stride > axes[axis].stride; });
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

class WindowCutter {
 public:
  WindowCutter(const WindowLimits& limits, const std::function<void(Window)>& emit)
      : plain_bytes_(limits.plain_bytes),
        large_bytes_(limits.large_bytes - 2 * kBlockBytes),
        emit_(emit) {}

  void Add(const Segment& segment) {
    segment_ = &segment;
    for (std::string_view rest = segment.literal; !rest.empty();) {
      const std::string_view literal = rest.substr(0, plain_bytes_);
      Pack({.literal = literal}, literal.size());
      rest.remove_prefix(literal.size());
    }
    const uint64_t bytes = segment.tensor.byte_count();
    if (bytes == 0) return;
    if (bytes <= plain_bytes_) return Pack({}, bytes);
    Flush();
    tensor_ = segment.tensor.WithoutReshape();
    unit_ = ElementBytes(tensor_.dtype());
    if (!CutTiles()) CutSlabs();
    position_ += bytes;
  }

  void Flush() {
    if (packed_.tasks.empty()) return;
    emit_(std::exchange(packed_, {}));
  }

 private:
  void Pack(Fill fill, uint64_t bytes) {
    if (packed_.run_bytes + bytes > plain_bytes_ ||
        (!packed_.tasks.empty() && packed_.tasks.front().size() == kMaxPackedFills)) {
      Flush();
    }
    if (packed_.tasks.empty()) {
      packed_.file_offset = position_;
      packed_.tasks.emplace_back();
    }
    fill.segment = segment_;
    fill.buffer_offset = packed_.buffer_offset() + packed_.run_bytes;
    packed_.tasks.front().push_back(std::move(fill));
    packed_.run_bytes += bytes;
    position_ += bytes;
  }

  void CutSlabs() {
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
      EmitBox({.file_offset = position_ + done, .run_bytes = static_cast<uint64_t>(bytes)}, box,
              strides);
      done += bytes;
    }
  }

  bool CutTiles() {
    if (tensor_.rank() != 2 || tensor_.byte_count() <= kMaxSlabPasses * large_bytes_ ||
        !IsRearrangedAt(tensor_, 0)) {
      return false;
    }
    const int64_t rows = tensor_.shape()[0];
    const int64_t columns = tensor_.shape()[1];
    const uint64_t row_bytes = columns * unit_;
    // For a tile of a given area, this width makes its reads and its writes cost the same.
    const auto balanced = static_cast<uint64_t>(
        std::sqrt(kWriteCostInReads * static_cast<double>(large_bytes_ * unit_)));
    const uint64_t widest = std::max({balanced, kMinTileRunBytes, large_bytes_ / rows / 2});
    if (row_bytes <= 2 * widest || widest + 3 * kBlockBytes > large_bytes_) return false;

    const int64_t width = EvenPart(columns, widest / unit_);
    const uint64_t pitch =
        RoundUp(width * unit_, kBlockBytes) + kBlockBytes + row_bytes % kBlockBytes;
    const int64_t height = EvenPart(rows, large_bytes_ / pitch);
    for (int64_t row = 0; row < rows; row += height) {
      for (int64_t column = 0; column < columns; column += width) {
        const Box box{{row, column},
                      {std::min(height, rows - row), std::min(width, columns - column)}};
        EmitBox({.file_offset = position_ + row * row_bytes + column * unit_,
                 .run_bytes = static_cast<uint64_t>(box.shape[1] * unit_),
                 .run_count = static_cast<uint64_t>(box.shape[0]),
                 .file_pitch = row_bytes,
                 .buffer_pitch = pitch,
                 .band_continues = column + width < columns},
                box, {static_cast<int64_t>(pitch), unit_});
      }
    }
    return true;
  }

  // Shares the box among tasks, in bands along the axis that is outermost in the input.
  void EmitBox(Window window, const Box& box, const std::vector<int64_t>& strides) {
    const auto& axes = TypicalAxes(tensor_);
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
          {{.segment = segment_,
            .buffer_offset = window.buffer_offset() + start * strides[axis],
            .part = std::make_shared<Fill::Part>(Fill::Part{tensor_, std::move(band), strides})}});
    }
    if (window.file_offset == position_ && IsRearrangedAt(tensor_, 0)) {
      window.read_ahead = &segment_->tensor;
    }
    emit_(std::move(window));
  }

  uint64_t plain_bytes_;
  uint64_t large_bytes_;
  const std::function<void(Window)>& emit_;
  uint64_t position_ = 0;
  Window packed_;
  const Segment* segment_ = nullptr;
  Tensor tensor_;
  int64_t unit_ = 1;
};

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

void ForEachWindow(const OutputFile& file, const WindowLimits& limits,
                   const std::function<void(Window)>& emit) {
  WindowCutter cutter(limits, emit);
  for (const Segment& segment : file.segments) cutter.Add(segment);
  cutter.Flush();
}

}  // namespace pdconv
