#pragma once

#include <boost/container/static_vector.hpp>
#include <cstddef>
#include <cstdint>
#include <span>

#include "common/base/limits.h"

namespace pdconv {

// Describes an N-dimensional copy: where it starts and how it steps, in the source ("from") and in
// the destination ("to"). Offsets and strides are in bytes.
struct Block {
  struct Dim {
    int64_t size;
    int64_t from_stride;
    int64_t to_stride;
  };
  using Dims = boost::container::static_vector<Dim, kMaxRank>;

  int64_t from = 0;
  std::byte* to = nullptr;
  Dims dims;

  int64_t element_count() const;

  // Drops axes of size 1, sorts the rest by decreasing source stride, and merges neighbours that
  // are contiguous on both sides. At least one axis remains. The units are the sizes of an element
  // on each side.
  void Simplify(int64_t from_unit, int64_t to_unit);
};

// Calls visit(from, to) with the offsets of each index of `dims`, in C order.
template <typename Visit>
void ForEachOffset(std::span<const Block::Dim> dims, const Visit& visit, int64_t from = 0,
                   int64_t to = 0) {
  if (dims.empty()) return visit(from, to);
  const auto [size, from_stride, to_stride] = dims.front();
  for (int64_t index = 0; index < size; ++index) {
    ForEachOffset(dims.subspan(1), visit, from + index * from_stride, to + index * to_stride);
  }
}

// Copies a block of `unit`-byte elements within memory. `block.from` is an offset from `base`.
void CopyBlock(const std::byte* base, Block block, int64_t unit);

}  // namespace pdconv
