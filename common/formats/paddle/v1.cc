#include "common/formats/paddle/v1.h"

#include "common/base/checked.h"
#include "common/base/text.h"
#include "common/formats/paddle/path_names.h"
#include "common/formats/segments.h"
#include "common/storage/bytes/byte_reader.h"

namespace pdconv::paddle {

bool IsV1(std::string_view head) {
  using std::string_view_literals::operator""sv;
  return head.starts_with("\0\0\0\0\4\0\0\0"sv) || head.starts_with("\0\0\0\0\x08\0\0\0"sv);
}

Tensor ReadV1Tensor(const SourcePtr& file) {
  ByteReader reader(file, sizeof(int32_t));
  const auto value_bytes = reader.Read<uint32_t>();
  const auto count = reader.Read<uint64_t>();
  SourcePtr values = reader.Take(CheckedMul(count, value_bytes));
  if (reader.remaining() != 0) {
    Refuse("it has {} after its {}; save it again, as a dense parameter if it is sparse",
           Count(reader.remaining(), "byte"), Count(count, "value"));
  }
  return Tensor::Contiguous(std::move(values), value_bytes == 4 ? DType::kFloat32 : DType::kFloat64,
                            {static_cast<int64_t>(count)});
}

std::optional<Checkpoint> ReadV1File(const Input& input) {
  if (!IsV1(input.head)) return std::nullopt;
  return Checkpoint{"v1", {Layout::kPaddle, {{BaseName(input.path), ReadV1Tensor(input.file)}}}};
}

std::string V1Header(const Tensor& tensor) {
  std::string header;
  AppendNumber<int32_t>(header, 0);
  AppendNumber<uint32_t>(header, ElementBytes(tensor.dtype()));
  AppendNumber<int64_t>(header, tensor.element_count());
  return header;
}

Output LayOutV1(std::span<const Entry> entries) { return LayOutFilePerTensor(entries, V1Header); }

}  // namespace pdconv::paddle
