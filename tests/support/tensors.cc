#include "tests/support/tensors.h"

#include <numeric>

namespace pdconv::testing {

Tensor Counting(const Shape& shape, float first) {
  std::vector<float> values(ElementCount(shape));
  std::iota(values.begin(), values.end(), first);
  return TensorOf(DType::kFloat32, shape, values);
}

std::string BytesOf(const Tensor& tensor) {
  std::string bytes(tensor.byte_count(), '\0');
  tensor.ReadFlat(0, tensor.element_count(), reinterpret_cast<std::byte*>(bytes.data()));
  return bytes;
}

std::string BytesOf(const OutputFile& file) {
  std::string bytes;
  for (const Segment& segment : file.segments) bytes += segment.literal + BytesOf(segment.tensor);
  return bytes;
}

std::vector<double> ValuesOf(const Tensor& tensor) {
  std::vector<double> values(tensor.element_count());
  tensor.Cast(DType::kFloat64)
      .ReadFlat(0, tensor.element_count(), reinterpret_cast<std::byte*>(values.data()));
  return values;
}

}  // namespace pdconv::testing
