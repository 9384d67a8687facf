#include "common/tensor/kernels/transpose_kernel.h"

#include <algorithm>
#include <cstring>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/tensor/kernels/transpose_kernel.cc"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pdconv::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t kLineBytes = 64;
// A large matrix is cut into panels. Each is transposed into a buffer that fits in the cache, and
// then streamed out, with one long run going to each row of the output.
constexpr int64_t kPanelRunBytes = 1024;
constexpr int64_t kPanelPitch = kPanelRunBytes + kLineBytes;
constexpr int64_t kPanelColumns = 256;
// An output that spreads over less than this stays in the cache, and is written directly.
constexpr int64_t kMinStreamedBytes = 512 * 1024;

template <typename T>
Transposition Part(const Transposition& whole, int64_t row, int64_t rows, int64_t column,
                   int64_t columns) {
  constexpr int64_t kUnit = sizeof(T);
  return {whole.from + row * whole.from_pitch + column * kUnit,
          whole.from_pitch,
          whole.to + column * whole.to_pitch + row * kUnit,
          whole.to_pitch,
          std::min(rows, whole.rows - row),
          std::min(columns, whole.columns - column)};
}

template <typename T>
void TransposeElements(const Transposition matrix) {
  for (int64_t column = 0; column < matrix.columns; ++column) {
    for (int64_t row = 0; row < matrix.rows; ++row) {
      std::memcpy(matrix.to + column * matrix.to_pitch + row * sizeof(T),
                  matrix.from + row * matrix.from_pitch + column * sizeof(T), sizeof(T));
    }
  }
}

#if HWY_TARGET == HWY_SCALAR || HWY_HAVE_SCALABLE

template <typename T>
void TransposeCached(const Transposition& matrix) {
  TransposeElements<T>(matrix);
}

#else

// Loads a vector whose 16-byte blocks come from addresses that are `step` apart.
template <typename D>
HWY_INLINE hn::Vec<D> LoadBlocks(D tag, const std::byte* from, [[maybe_unused]] int64_t step) {
  constexpr int64_t kBlocks = hn::MaxLanes(D()) * sizeof(hn::TFromD<D>) / 16;
  if constexpr (kBlocks == 1) {
    return hn::BitCast(tag,
                       hn::LoadU(hn::Full128<uint8_t>(), reinterpret_cast<const uint8_t*>(from)));
  } else {
    const hn::Half<D> half;
    return hn::Combine(tag, LoadBlocks(half, from + kBlocks / 2 * step, step),
                       LoadBlocks(half, from, step));
  }
}

// Transposes a tile that has as many rows as a vector has lanes, and 16 bytes of columns. The loads
// put each 16-byte block in its final place, so no shuffle has to cross blocks. Shuffles within a
// block are cheap on every instruction set.
template <typename D>
HWY_INLINE void TransposeTile(D tag, const std::byte* from, int64_t from_pitch, std::byte* to,
                              int64_t to_pitch) {
  constexpr int kSide = 16 / sizeof(hn::TFromD<D>);
  hn::Vec<D> lines[kSide];
#pragma GCC unroll 16
  for (int line = 0; line < kSide; ++line) {
    lines[line] = LoadBlocks(tag, from + line * from_pitch, kSide * from_pitch);
  }
#pragma GCC unroll 4
  for (int width = 1; width < kSide; width *= 2) {
    hn::Vec<D> mixed[kSide];
#pragma GCC unroll 8
    for (int pair = 0; pair < kSide / 2; ++pair) {
      mixed[2 * pair] = hn::InterleaveLower(tag, lines[pair], lines[pair + kSide / 2]);
      mixed[2 * pair + 1] = hn::InterleaveUpper(tag, lines[pair], lines[pair + kSide / 2]);
    }
#pragma GCC unroll 16
    for (int line = 0; line < kSide; ++line) lines[line] = mixed[line];
  }
  const hn::Repartition<uint8_t, D> bytes;
#pragma GCC unroll 16
  for (int line = 0; line < kSide; ++line) {
    hn::StoreU(hn::BitCast(bytes, lines[line]), bytes,
               reinterpret_cast<uint8_t*>(to + line * to_pitch));
  }
}

// The matrix must hold at least one whole tile. The last tile in each direction overlaps its
// neighbour, so that no ragged edge is left.
template <typename D>
void TransposeTiles(D tag, const Transposition matrix) {
  constexpr int64_t kUnit = sizeof(hn::TFromD<D>);
  constexpr int64_t kRows = hn::MaxLanes(D());
  constexpr int64_t kColumns = 16 / kUnit;
  for (int64_t next_row = 0; next_row < matrix.rows; next_row += kRows) {
    const int64_t row = std::min(next_row, matrix.rows - kRows);
    const std::byte* from = matrix.from + row * matrix.from_pitch;
    for (int64_t next_column = 0; next_column < matrix.columns; next_column += kColumns) {
      const int64_t column = std::min(next_column, matrix.columns - kColumns);
      // The CPU's prefetcher cannot predict the jump to the next rows, so prefetch them here. Four
      // tiles in a row share each cache line, so each tile prefetches a quarter of the rows.
      const int64_t ahead = kRows + next_column / kColumns % 4 * (kRows / 4);
      for (int64_t line = 0; line < kRows / 4; ++line) {
        __builtin_prefetch(from + (ahead + line) * matrix.from_pitch + column * kUnit / 64 * 64, 0,
                           2);
      }
      TransposeTile(tag, from + column * kUnit, matrix.from_pitch,
                    matrix.to + column * matrix.to_pitch + row * kUnit, matrix.to_pitch);
    }
  }
}

template <typename T>
void TransposeCached(const Transposition& matrix) {
  constexpr int64_t kSide = 16 / sizeof(T);
  const hn::ScalableTag<T> widest;
  if (matrix.rows < kSide || matrix.columns < kSide) return TransposeElements<T>(matrix);
  if (matrix.rows < static_cast<int64_t>(hn::Lanes(widest))) {
    return TransposeTiles(hn::Full128<T>(), matrix);
  }
  TransposeTiles(widest, matrix);
}

#endif

// Copies a run, and writes its whole cache lines with streaming stores. Those bypass the cache, so
// the CPU need not read each line before overwriting it.
void StreamRun(const std::byte* from, std::byte* to, int64_t length) {
  const hn::ScalableTag<uint32_t> tag;
  const auto step = static_cast<int64_t>(hn::Lanes(tag) * sizeof(uint32_t));
  const int64_t stride = std::max(step, kLineBytes);
  const int64_t head =
      std::min(length, static_cast<int64_t>(-reinterpret_cast<uintptr_t>(to) % stride));
  const int64_t end = head + (length - head) / stride * stride;
  std::memcpy(to, from, head);
  for (int64_t at = head; at < end; at += step) {
    hn::Stream(hn::LoadU(tag, reinterpret_cast<const uint32_t*>(from + at)), tag,
               reinterpret_cast<uint32_t*>(to + at));
  }
  std::memcpy(to + end, from + end, length - end);
}

template <typename T>
void TransposeAll(const Transposition& matrix, std::byte* panel) {
  constexpr int64_t kPanelRows = kPanelRunBytes / sizeof(T);
  const bool streamed = matrix.columns * matrix.to_pitch >= kMinStreamedBytes &&
                        matrix.rows * sizeof(T) >= 2 * kLineBytes;
  for (int64_t column = 0; column < matrix.columns; column += kPanelColumns) {
    for (int64_t row = 0; row < matrix.rows; row += kPanelRows) {
      const Transposition part = Part<T>(matrix, row, kPanelRows, column, kPanelColumns);
      if (!streamed) {
        TransposeCached<T>(part);
        continue;
      }
      TransposeCached<T>({part.from, part.from_pitch, panel, kPanelPitch, part.rows, part.columns});
      for (int64_t line = 0; line < part.columns; ++line) {
        StreamRun(panel + line * kPanelPitch, part.to + line * part.to_pitch,
                  part.rows * sizeof(T));
      }
    }
  }
  if (streamed) hwy::FlushStream();
}

void TransposeOnTarget(const Transposition& matrix, int64_t unit) {
  thread_local std::vector<std::byte> panel(kPanelColumns * kPanelPitch);
  switch (unit) {
    case 1:
      return TransposeAll<uint8_t>(matrix, panel.data());
    case 2:
      return TransposeAll<uint16_t>(matrix, panel.data());
    case 4:
      return TransposeAll<uint32_t>(matrix, panel.data());
    default:
      return TransposeAll<uint64_t>(matrix, panel.data());
  }
}

}  // namespace
}  // namespace pdconv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pdconv {

HWY_EXPORT(TransposeOnTarget);

void TransposeMatrix(const Transposition& matrix, int64_t unit) {
  HWY_DYNAMIC_DISPATCH(TransposeOnTarget)(matrix, unit);
}

}  // namespace pdconv
#endif
