#include "common/formats/safetensors/writer.h"

#include <algorithm>
#include <bit>
#include <boost/json/serialize.hpp>
#include <format>

#include "common/base/checked.h"
#include "common/base/text.h"
#include "common/formats/safetensors/dtypes.h"
#include "common/formats/safetensors/header.h"
#include "common/formats/segments.h"

namespace pdconv::safetensors {
namespace {

// The format allows no padding between tensors, yet readers map them in place and need them
// aligned. So a tensor whose size is not a multiple of the widest element goes after those whose
// sizes are.
std::vector<const Entry*> InAlignedOrder(std::span<const Entry> entries) {
  std::vector<const Entry*> order;
  order.reserve(entries.size());
  uint64_t widest = 1;
  for (const Entry& entry : entries) {
    order.push_back(&entry);
    widest = std::max<uint64_t>(widest, ElementBytes(entry.tensor.dtype()));
  }
  std::ranges::stable_sort(order, std::greater(), [&](const Entry* entry) {
    return std::countr_zero(entry->tensor.byte_count() | widest);
  });
  return order;
}

std::string DescribeInHeader(const Entry& entry, uint64_t offset, Consumer consumer) {
  if (entry.name == "__metadata__") {
    Refuse("safetensors reserves the name {}; rename or drop that tensor", Quote(entry.name));
  }
  const Tensor& tensor = entry.tensor;
  const bool as_bits = consumer == Consumer::kPaddleNlp && tensor.dtype() == DType::kBFloat16;
  return std::format(R"(,{}:{{"dtype":"{}","shape":[{}],"data_offsets":[{},{}]}})",
                     boost::json::serialize(boost::json::string_view(entry.name)),
                     Label(as_bits ? DType::kUInt16 : tensor.dtype()), Join(tensor.shape(), ","),
                     offset, CheckedAdd(offset, tensor.byte_count()));
}

// Closes the JSON in `file`, pads it to a multiple of 8 bytes and puts its length first.
void FinishHeader(OutputFile& file) {
  const uint64_t length = RoundUp(file.size() + 1, 8);
  if (length > kMaxHeaderBytes) {
    Refuse("the names and shapes pass safetensors' limit of 100 MB a file; give --max-shard-size");
  }
  AppendText(file.segments, std::format("{:<{}}", "}", length - file.size()));
  std::string prefix;
  AppendNumber<uint64_t>(prefix, length);
  file.segments.front().literal.insert(0, prefix);
}

}  // namespace

OutputFile LayOutFile(std::span<const Entry> entries, Consumer consumer) {
  const std::vector<const Entry*> order = InAlignedOrder(entries);
  OutputFile file;
  AppendText(file.segments, std::format(R"({{"__metadata__":{{"producer":"pdconv","format":"{}"}})",
                                        consumer == Consumer::kTorch ? "pt" : "np"));
  uint64_t offset = 0;
  for (const Entry* entry : order) {
    AppendText(file.segments, DescribeInHeader(*entry, offset, consumer));
    offset += entry->tensor.byte_count();
  }
  FinishHeader(file);
  file.segments.reserve(file.segments.size() + order.size());
  for (const Entry* entry : order) file.segments.push_back({{}, entry->tensor, entry->name});
  return file;
}

}  // namespace pdconv::safetensors
