#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "common/tensor/output.h"
#include "common/tensor/tensor.h"

namespace pdconv::testing {

template <typename T>
Tensor TensorOf(DType dtype, const Shape& shape, const std::vector<T>& values) {
  const std::string bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
  return Tensor::Contiguous(MemorySource(bytes), dtype, shape);
}

// Returns a float32 tensor whose elements count up from `first`.
Tensor Counting(const Shape& shape, float first = 0);

// Returns the bytes of the elements, in C order.
std::string BytesOf(const Tensor& tensor);
// Returns the bytes of the whole file.
std::string BytesOf(const OutputFile& file);

// Returns the values of a real tensor, in C order.
std::vector<double> ValuesOf(const Tensor& tensor);

}  // namespace pdconv::testing
