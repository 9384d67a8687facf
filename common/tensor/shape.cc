#include "common/tensor/shape.h"

#include <algorithm>
#include <format>

#include "common/base/checked.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace pdconv {

int64_t ElementCount(const Shape& shape) {
  if (shape.size() > kMaxRank) {
    Refuse("rank {} is past the limit of {}; reshape or drop the tensor", shape.size(), kMaxRank);
  }
  // A size of 0 is counted as 1 here. That bounds the other axes of an empty tensor too, so that
  // computing its strides cannot overflow.
  int64_t count = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) Refuse("the shape {} has a negative size", FormatShape(shape));
    empty = empty || size == 0;
    count = CheckedMul(count, std::max<int64_t>(size, 1));
  }
  constexpr int64_t kMaxElements = int64_t{1} << 56;
  if (count > kMaxElements)
    Refuse("the shape {} is past the limit of 2^56 elements", FormatShape(shape));
  return empty ? 0 : count;
}

std::vector<int64_t> ContiguousStrides(const Shape& shape, int64_t unit) {
  std::vector<int64_t> strides(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = unit;
    unit = CheckedMul(unit, shape[axis]);
  }
  return strides;
}

std::string FormatShape(const Shape& shape) { return std::format("[{}]", Join(shape, ", ")); }

}  // namespace pdconv
