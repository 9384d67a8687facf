#pragma once

#include <functional>
#include <random>
#include <string>

#include "common/tensor/tensor.h"

namespace pdconv::testing {

// A lazy tensor, and the bytes that reading it in C order should give. Those were worked out one
// element at a time, by code that shares nothing with Tensor.
struct CheckedTensor {
  Tensor tensor;
  std::string bytes;
};

// Makes random strided views of random bytes, and puts them through random permutes, slices,
// reshapes, joins and casts.
class RandomViews {
 public:
  // `store` turns bytes into a source, such as a file.
  RandomViews(uint64_t seed, std::function<SourcePtr(std::string)> store)
      : random_(seed), store_(std::move(store)) {}

  // Returns a new view, built from a stored tensor of about `elements` elements.
  CheckedTensor Next(int64_t elements);

  // Returns a random number from `low` to `high`, both included.
  int64_t Between(int64_t low, int64_t high) {
    return std::uniform_int_distribution<int64_t>(low, high)(random_);
  }

 private:
  Shape RandomShape(int64_t elements);
  CheckedTensor Stored(DType dtype, const Shape& shape);
  CheckedTensor Permuted(const CheckedTensor& input);
  CheckedTensor Sliced(const CheckedTensor& input);
  CheckedTensor Reshaped(const CheckedTensor& input);
  CheckedTensor Joined(const CheckedTensor& input);

  std::mt19937_64 random_;
  std::function<SourcePtr(std::string)> store_;
};

}  // namespace pdconv::testing
