#include "tests/support/random_views.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

namespace pdconv::testing {
namespace {

// Returns the elements of a strided view in C order. `strides` and `offset` count elements.
std::string NaiveGather(const std::string& bytes, int64_t unit, const Shape& shape,
                        const std::vector<int64_t>& strides, int64_t offset) {
  const int64_t count = ElementCount(shape);
  std::string gathered(count * unit, '\0');
  const size_t rank = shape.size();
  const int64_t* sizes = shape.data();
  const int64_t* steps = strides.data();
  for (int64_t index = 0; index < count; ++index) {
    int64_t from = offset;
    int64_t rest = index;
    for (size_t axis = rank; axis-- > 0; rest /= sizes[axis])
      from += rest % sizes[axis] * steps[axis];
    std::memcpy(gathered.data() + index * unit, bytes.data() + from * unit, unit);
  }
  return gathered;
}

// Casts the tensor to a wider type, if it has one of the two types whose widening only adds zero
// bytes. Any other tensor is returned as it is.
CheckedTensor Widened(const CheckedTensor& input) {
  std::string bytes;
  if (input.tensor.dtype() == DType::kBFloat16) {
    for (size_t at = 0; at < input.bytes.size(); at += 2)
      bytes.append(2, '\0').append(input.bytes, at, 2);
    return {input.tensor.Cast(DType::kFloat32), bytes};
  }
  if (input.tensor.dtype() == DType::kUInt8) {
    for (const char byte : input.bytes) bytes.append(1, byte).append(1, '\0');
    return {input.tensor.Cast(DType::kInt16), bytes};
  }
  return input;
}

}  // namespace

CheckedTensor RandomViews::Next(int64_t elements) {
  static constexpr std::array kTypes = {DType::kUInt8,   DType::kBFloat16, DType::kBFloat16,
                                        DType::kFloat32, DType::kInt64,    DType::kComplex128};
  CheckedTensor current = Stored(kTypes[Between(0, kTypes.size() - 1)], RandomShape(elements));
  for (int64_t steps = Between(0, 4); steps > 0 && current.tensor.rank() > 0; --steps) {
    const int64_t choice = Between(0, 5);
    if (choice <= 1) current = Permuted(current);
    if (choice == 2) current = Sliced(current);
    if (choice == 3) current = Reshaped(current);
    if (choice == 4) current = Joined(current);
    if (choice == 5) current = Widened(current);
  }
  return current;
}

Shape RandomViews::RandomShape(int64_t elements) {
  Shape shape(Between(0, 1) == 0 ? 2 : Between(elements > 1 ? 1 : 0, 5));
  auto left = static_cast<double>(elements);
  for (int64_t& size : shape) {
    const double share = &size == &shape.back() ? 1 : static_cast<double>(Between(0, 70)) / 100;
    size = std::max<int64_t>(std::lround(std::pow(left, share)), 1);
    left /= static_cast<double>(size);
  }
  std::ranges::shuffle(shape, random_);
  return shape;
}

CheckedTensor RandomViews::Stored(DType dtype, const Shape& shape) {
  std::vector<size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (Between(0, 2) == 0) std::ranges::shuffle(order, random_);
  std::vector<int64_t> strides(shape.size());
  int64_t extent = Between(0, 9) == 0 ? 2 : 1;
  for (const size_t axis : order) {
    // Now and then an axis gets a stride of 0, as after PyTorch's expand().
    if (Between(0, 11) == 0) continue;
    strides[axis] = extent;
    extent = extent * std::max<int64_t>(shape[axis], 1) + (Between(0, 4) == 0 ? Between(1, 3) : 0);
  }
  const int64_t unit = ElementBytes(dtype);
  const int64_t offset = Between(0, 5);
  const int64_t misalignment = Between(0, 7);
  std::vector<uint64_t> words((extent + offset) * unit / 8 + 2);
  for (uint64_t& word : words) word = random_();
  const std::string bytes(reinterpret_cast<const char*>(words.data()), words.size() * 8);
  return {Tensor::Strided(Subrange(store_(bytes), misalignment, bytes.size() - misalignment), dtype,
                          shape, strides, offset),
          NaiveGather(bytes.substr(misalignment), unit, shape, strides, offset)};
}

CheckedTensor RandomViews::Permuted(const CheckedTensor& input) {
  std::vector<int> order(input.tensor.rank());
  std::iota(order.rbegin(), order.rend(), 0);
  if (order.size() > 2) std::ranges::shuffle(order, random_);
  const std::vector<int64_t> old_strides = ContiguousStrides(input.tensor.shape());
  Shape shape;
  std::vector<int64_t> strides;
  for (const int axis : order) {
    shape.push_back(input.tensor.shape()[axis]);
    strides.push_back(old_strides[axis]);
  }
  return {input.tensor.Permute(order),
          NaiveGather(input.bytes, ElementBytes(input.tensor.dtype()), shape, strides, 0)};
}

CheckedTensor RandomViews::Sliced(const CheckedTensor& input) {
  Shape shape = input.tensor.shape();
  std::vector<int64_t> strides = ContiguousStrides(shape);
  const auto axis = static_cast<int>(Between(0, input.tensor.rank() - 1));
  const int64_t start = Between(0, shape[axis] / 3);
  const int64_t stop = Between(std::max(start, shape[axis] * 2 / 3), shape[axis]);
  const int64_t step = Between(0, 2) == 0 ? Between(2, 3) : 1;
  const int64_t offset = start * strides[axis];
  shape[axis] = (stop - start + step - 1) / step;
  strides[axis] *= step;
  return {input.tensor.Slice(axis, start, stop, step),
          NaiveGather(input.bytes, ElementBytes(input.tensor.dtype()), shape, strides, offset)};
}

CheckedTensor RandomViews::Reshaped(const CheckedTensor& input) {
  int64_t left = input.tensor.element_count();
  Shape shape;
  for (int64_t axes = Between(0, 3); axes > 0 && left > 0; --axes) {
    const int64_t old_size = input.tensor.shape()[Between(0, input.tensor.rank() - 1)];
    left /= shape.emplace_back(std::gcd(left, Between(0, 1) == 0 ? old_size : Between(1, 12)));
  }
  shape.push_back(left);
  std::ranges::shuffle(shape, random_);
  return {input.tensor.Reshape(shape), input.bytes};
}

CheckedTensor RandomViews::Joined(const CheckedTensor& input) {
  Shape shape = input.tensor.shape();
  const auto axis = static_cast<int>(Between(0, input.tensor.rank() - 1));
  shape[axis] = Between(0, shape[axis]);
  const CheckedTensor other = Stored(input.tensor.dtype(), shape);
  const int64_t slabs = ElementCount({shape.begin(), shape.begin() + axis});
  std::string bytes;
  for (int64_t slab = 0; slab < slabs; ++slab) {
    for (const std::string* part : {&input.bytes, &other.bytes}) {
      bytes.append(*part, slab * (part->size() / slabs), part->size() / slabs);
    }
  }
  return {Tensor::Concat({input.tensor, other.tensor}, axis), bytes};
}

}  // namespace pdconv::testing
