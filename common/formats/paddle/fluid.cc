#include "common/formats/paddle/fluid.h"

#include <algorithm>
#include <array>

#include "common/formats/literals.h"
#include "common/formats/path_names.h"
#include "paddle/messages.pb.h"

namespace pdconv::paddle {
namespace {

struct FluidType {
  int32_t code;
  DType dtype;
};

constexpr auto kFluidTypes = std::to_array<FluidType>({
    {0, DType::kBool},
    {1, DType::kInt16},
    {2, DType::kInt32},
    {3, DType::kInt64},
    {4, DType::kFloat16},
    {5, DType::kFloat32},
    {6, DType::kFloat64},
    {20, DType::kUInt8},
    {21, DType::kInt8},
    {22, DType::kBFloat16},
    {23, DType::kComplex64},
    {24, DType::kComplex128},
    {32, DType::kFloat8E4M3Fn},
    {33, DType::kFloat8E5M2},
    {36, DType::kUInt16},
    {37, DType::kUInt32},
    {38, DType::kUInt64},
});

std::string FluidHeader(const Tensor& tensor) {
  TensorDesc description;
  description.set_data_type(
      std::ranges::find(kFluidTypes, tensor.dtype(), &FluidType::dtype)->code);
  description.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
  std::string header(16, '\0');  // Both versions, and no sequence levels.
  AppendNumber<uint32_t>(header, description.ByteSizeLong());
  description.AppendToString(&header);
  return header;
}

}  // namespace

Output LayOutFluid(std::span<const Entry> entries) {
  return LayOutFilePerTensor(entries, FluidHeader);
}

}  // namespace pdconv::paddle
