// A block is halved until its input fits in memory, and is then fetched in the cheapest way:
//   - Long runs that need no change are read straight into the destination.
//   - A dense range is mapped, and rearranged directly from the page cache.
//   - Thin strips of very long rows are read row by row, since a mapping would take in whole rows.
#include "common/tensor/kernels/strided_copy.h"

#include <algorithm>
#include <array>
#include <memory>

namespace pdconv {
namespace {

constexpr int64_t kMaxMappedBytes = 4 * kMiB;
constexpr int64_t kGatherBytes = 2 * kMiB;
constexpr int64_t kNestedGatherBytes = 128 * kKiB;
constexpr int64_t kConvertBytes = 256 * kKiB;
// Reading through a gap this long costs about as much as another system call.
constexpr int64_t kMaxGapBytes = 4 * kKiB;
// Mapping a gap costs less than reading it, so longer gaps are allowed. But each thin strip of a
// matrix maps the same rows again, so a gap may be only so many times as long as the strip is wide.
constexpr int64_t kMaxMappedGapBytes = 32 * kKiB;
constexpr int64_t kMaxMappedGapInStrips = 32;
constexpr int64_t kMinDirectRunBytes = 8 * kKiB;
// Halving avoids output runs shorter than this, which would waste most of their cache lines.
constexpr int64_t kMinOutputRunBytes = 512;

// A buffer that a thread allocates on first use and keeps.
class LazyBuffer {
 public:
  std::byte* Get(int64_t size) {
    if (bytes_ == nullptr) bytes_ = std::make_unique_for_overwrite<std::byte[]>(size);
    return bytes_.get();
  }

 private:
  std::unique_ptr<std::byte[]> bytes_;
};

// Gives each level of nested copies on this thread its own buffer to gather input in.
class GatherLevel {
 public:
  GatherLevel() : level_(depth++) {}
  ~GatherLevel() { --depth; }

  int64_t capacity() const { return level_ == 0 ? kGatherBytes : kNestedGatherBytes; }
  std::byte* buffer() const {
    thread_local std::array<LazyBuffer, kMaxNestedReads + 1> buffers;
    return buffers.at(level_).Get(capacity());
  }

 private:
  static inline thread_local int depth = 0;
  int level_;
};

// Divides the input of a simplified block into `count` runs of `length` bytes. A run may include
// gaps of up to `max_gap` bytes, and is fetched with one read.
struct InputRuns {
  size_t outer_rank;  // The leading axes, which step from run to run.
  int64_t length;
  int64_t count = 1;

  InputRuns(const Block& block, int64_t unit, int64_t max_gap)
      : outer_rank(block.dims.size()), length(unit) {
    for (; outer_rank > 0; --outer_rank) {
      const Block::Dim& dim = block.dims[outer_rank - 1];
      if (dim.from_stride > length + max_gap) break;
      length += (dim.size - 1) * dim.from_stride;
    }
    for (size_t axis = 0; axis < outer_rank; ++axis) count *= block.dims[axis].size;
  }
};

// Gives the leading `rank` axes of `dims` the strides of C order, on the source side or on the
// destination side.
void Compact(Block::Dims& dims, size_t rank, int64_t Block::Dim::* side, int64_t unit) {
  while (rank-- > 0) {
    dims[rank].*side = unit;
    unit *= dims[rank].size;
  }
}

class Copier {
 public:
  Copier(const Source& source, std::span<const ElementOp> ops, DType dtype)
      : source_(source),
        ops_(ops),
        from_unit_(ElementBytes(ops.empty() ? dtype : ops.front().from)),
        to_unit_(ElementBytes(dtype)),
        widest_unit_(from_unit_) {
    for (const ElementOp& op : ops) widest_unit_ = std::max(widest_unit_, ElementBytes(op.to));
  }

  void Copy(Block block) {
    block.Simplify(from_unit_, to_unit_);
    if (ReadInPlace(block)) return;
    const InputRuns runs(block, from_unit_, kMaxGapBytes);
    const int64_t gap = std::min(runs.length, kMaxMappedGapBytes) * kMaxMappedGapInStrips;
    const InputRuns dense(block, from_unit_, std::clamp(gap, kMaxGapBytes, kMaxMappedGapBytes));
    if (mappable_ && dense.count == 1) {
      // Cut the outermost axis. Cutting any other would leave both halves spanning the whole range,
      // so that it would be mapped twice.
      if (dense.length > kMaxMappedBytes) return CopyHalves(block, 0);
      mappable_ = source_.VisitMapped(block.from, dense.length, [&](const std::byte* bytes) {
        Place(bytes, {0, block.to, block.dims});
      });
      if (mappable_) return;
    }
    if (runs.length <= gather_.capacity() / runs.count) return Gather(block, runs);
    CopyHalves(block, AxisToCut(block, /*by_input=*/true));
  }

 private:
  void CopyHalves(const Block& block, size_t axis) {
    for (const Block& half : Halve(block, axis)) Copy(half);
  }

  bool ReadInPlace(const Block& block) const {
    const Block::Dim& line = block.dims.back();
    const size_t length = line.size * to_unit_;
    if (!ops_.empty() || line.from_stride != from_unit_ || line.to_stride != to_unit_ ||
        (block.dims.size() > 1 && length < kMinDirectRunBytes)) {
      return false;
    }
    ForEachOffset({block.dims.data(), block.dims.size() - 1}, [&](int64_t from, int64_t to) {
      source_.Read(block.from + from, {block.to + to, length});
    });
    return true;
  }

  void Gather(const Block& block, const InputRuns& runs) const {
    std::byte* next = gather_.buffer();
    ForEachOffset({block.dims.data(), runs.outer_rank}, [&](int64_t from, int64_t /*to*/) {
      source_.Read(block.from + from, {next, static_cast<size_t>(runs.length)});
      next += runs.length;
    });
    Block gathered{0, block.to, block.dims};
    Compact(gathered.dims, runs.outer_rank, &Block::Dim::from_stride, runs.length);
    Place(gather_.buffer(), gathered);
  }

  // Copies a block whose input is now in memory to its destination, converting it if needed.
  void Place(const std::byte* base, const Block& block) const {
    if (ops_.empty()) return CopyBlock(base, block, to_unit_);
    if (block.element_count() <= kConvertBytes / widest_unit_) return Convert(base, block);
    for (const Block& half : Halve(block, AxisToCut(block, /*by_input=*/false))) Place(base, half);
  }

  // Only the block's own elements are converted, because an unrelated value that lies between them
  // must not make a cast fail.
  void Convert(const std::byte* base, const Block& block) const {
    thread_local std::array<LazyBuffer, 2> buffers;
    std::byte* current = buffers[0].Get(kConvertBytes);
    std::byte* spare = buffers[1].Get(kConvertBytes);
    const size_t rank = block.dims.size();
    const Block::Dim& line = block.dims.back();
    std::span<const ElementOp> ops = ops_;

    Block packing{block.from, current, block.dims};
    if (line.from_stride == from_unit_ && line.size >= 64) {
      Compact(packing.dims, rank, &Block::Dim::to_stride, ElementBytes(ops.front().to));
      ForEachOffset({packing.dims.data(), rank - 1}, [&](int64_t from, int64_t to) {
        Apply(ops.front(), base + block.from + from, current + to, line.size);
      });
      ops = ops.subspan(1);
    } else {
      Compact(packing.dims, rank, &Block::Dim::to_stride, from_unit_);
      CopyBlock(base, packing, from_unit_);
    }
    for (const ElementOp& op : ops) {
      Apply(op, current, spare, block.element_count());
      std::swap(current, spare);
    }
    Block packed{0, block.to, block.dims};
    Compact(packed.dims, rank, &Block::Dim::from_stride, to_unit_);
    CopyBlock(current, packed, to_unit_);
  }

  // Returns the outermost axis that can be halved without making the output runs too short. With
  // `by_input`, axes of stride 0 are passed over, since halving one does not shrink the input.
  size_t AxisToCut(const Block& block, bool by_input) const {
    size_t axis = 0;
    for (size_t next = block.dims.size(); next-- > 0;) {
      const Block::Dim& dim = block.dims[next];
      const bool short_run = dim.to_stride == to_unit_ && dim.size * to_unit_ <= kMinOutputRunBytes;
      if (dim.size > 1 && !short_run && (!by_input || dim.from_stride > 0)) axis = next;
    }
    return axis;
  }

  static std::array<Block, 2> Halve(const Block& block, size_t axis) {
    const Block::Dim& dim = block.dims[axis];
    // A multiple of 32 suits the SIMD tiles.
    const int64_t first = dim.size >= 64 ? (dim.size + 32) / 64 * 32 : dim.size / 2;
    std::array<Block, 2> halves = {block, block};
    halves[0].dims[axis].size = first;
    halves[1].dims[axis].size -= first;
    halves[1].from += first * dim.from_stride;
    halves[1].to += first * dim.to_stride;
    return halves;
  }

  const Source& source_;
  std::span<const ElementOp> ops_;
  int64_t from_unit_;
  int64_t to_unit_;
  int64_t widest_unit_;
  GatherLevel gather_;
  bool mappable_ = true;
};

}  // namespace

void CopyStrided(const Source& source, Block block, std::span<const ElementOp> ops, DType dtype) {
  Copier(source, ops, dtype).Copy(std::move(block));
}

}  // namespace pdconv
