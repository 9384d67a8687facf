#pragma once

#include <cstddef>
#include <cstdint>

namespace pdconv {

// A matrix of `rows` x `columns`, and the place for its transpose. A pitch is the distance in bytes
// from one row to the next.
struct Transposition {
  const std::byte* from;
  int64_t from_pitch;
  std::byte* to;
  int64_t to_pitch;
  int64_t rows;
  int64_t columns;
};

// Transposes elements of 1, 2, 4 or 8 bytes, at any alignment, with the CPU's widest vectors.
void TransposeMatrix(const Transposition& matrix, int64_t unit);

}  // namespace pdconv
