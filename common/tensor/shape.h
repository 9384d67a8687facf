#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pdconv {

using Shape = std::vector<int64_t>;

// Fails with kInvalid on a negative size, a rank past kMaxRank, or overflow.
int64_t ElementCount(const Shape& shape);

// Returns the strides of a tensor stored in C order, in units of which one element takes `unit`.
std::vector<int64_t> ContiguousStrides(const Shape& shape, int64_t unit = 1);

// Returns text such as "[4, 6]".
std::string FormatShape(const Shape& shape);

// A rectangular part of a tensor.
struct Box {
  std::vector<int64_t> origin;
  Shape shape;

  static Box Whole(const Shape& shape) { return {std::vector<int64_t>(shape.size()), shape}; }
};

}  // namespace pdconv
