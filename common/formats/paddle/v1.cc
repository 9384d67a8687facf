#include "common/formats/paddle/v1.h"

#include "common/formats/literals.h"
#include "common/formats/path_names.h"

namespace pdconv::paddle {

std::string V1Header(const Tensor& tensor) {
  std::string header;
  AppendNumber<int32_t>(header, 0);
  AppendNumber<uint32_t>(header, ElementBytes(tensor.dtype()));
  AppendNumber<int64_t>(header, tensor.element_count());
  return header;
}

Output LayOutV1(std::span<const Entry> entries) { return LayOutFilePerTensor(entries, V1Header); }

}  // namespace pdconv::paddle
