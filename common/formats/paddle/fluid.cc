#include "common/formats/paddle/fluid.h"

#include <algorithm>
#include <array>

#include "common/base/checked.h"
#include "common/base/sizes.h"
#include "common/formats/names.h"
#include "common/formats/paddle/path_names.h"
#include "common/formats/segments.h"
#include "common/storage/bytes/byte_reader.h"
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
  std::string header(16, '\0');  // Both versions are 0, and so is the count of levels.
  AppendNumber<uint32_t>(header, description.ByteSizeLong());
  description.AppendToString(&header);
  return header;
}

// Sequence levels divide a batch into sequences. Weights have none, and other tensors one or two.
constexpr uint64_t kMaxSequenceLevels = 3;

Tensor ReadFluidRecord(ByteReader& reader) {
  const uint64_t start = reader.position();
  const auto expect = [&](bool condition) {
    if (!condition) Refuse("the tensor at byte {} is damaged; save or fetch it again", start);
  };
  expect(reader.Read<uint32_t>() == 0);
  const auto levels = reader.Read<uint64_t>();
  expect(levels <= kMaxSequenceLevels);
  for (uint64_t level = 0; level < levels; ++level) reader.Skip(reader.Read<uint64_t>());
  expect(reader.Read<uint32_t>() == 0);
  const auto length = reader.Read<uint32_t>();
  expect(length <= kKiB);
  TensorDesc description;
  expect(description.ParsePartialFromArray(reader.View(length).data(), static_cast<int>(length)) &&
         description.IsInitialized());
  const auto* type = std::ranges::find(kFluidTypes, description.data_type(), &FluidType::code);
  if (type == kFluidTypes.end()) {
    Refuse("the tensor at byte {} has the unknown element type {}; cast it and save again", start,
           description.data_type());
  }
  Shape shape(description.dims().begin(), description.dims().end());
  SourcePtr elements = reader.Take(CheckedMul(ElementCount(shape), ElementBytes(type->dtype)));
  return Tensor::Contiguous(std::move(elements), type->dtype, std::move(shape));
}

}  // namespace

bool IsFluid(std::string_view head) {
  constexpr size_t kFirstField = 20;
  if (head.size() <= kFirstField) return false;
  const auto is_zero = [&](size_t from, size_t to) {
    return head.find_first_not_of('\0', from) >= to;
  };
  const auto levels = static_cast<unsigned char>(head[4]);
  if (!is_zero(0, 4) || !is_zero(5, 12) || levels > kMaxSequenceLevels) return false;
  return levels > 0 || (is_zero(12, 16) && head[kFirstField] == '\x08');
}

std::vector<Tensor> ReadFluidRecords(const SourcePtr& file) {
  std::vector<Tensor> tensors;
  for (ByteReader reader(file); reader.remaining() > 0;) {
    CheckTensorCount(tensors.size() + 1);
    tensors.push_back(ReadFluidRecord(reader));
  }
  return tensors;
}

Output LayOutFluid(std::span<const Entry> entries) {
  return LayOutFilePerTensor(entries, FluidHeader);
}

}  // namespace pdconv::paddle
