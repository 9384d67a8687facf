#include "common/formats/safetensors/reader.h"

#include <bit>
#include <cstring>
#include <format>
#include <unordered_set>

#include "common/base/text.h"
#include "common/formats/safetensors/dtypes.h"
#include "common/formats/safetensors/header.h"
#include "common/formats/torch/rank_files.h"
#include "common/storage/inputs/settings_file.h"

namespace pdconv::safetensors {
namespace {

constexpr uint64_t kLengthBytes = sizeof(uint64_t);

// Returns the length of the header, if the file starts with one. No other format starts with such a
// small number followed by a brace.
std::optional<uint64_t> HeaderLength(std::string_view head) {
  const size_t brace = head.find_first_not_of(" \t\r\n", kLengthBytes);
  if (brace == std::string_view::npos || head[brace] != '{') return std::nullopt;
  static_assert(std::endian::native == std::endian::little);
  uint64_t length = 0;
  std::memcpy(&length, head.data(), sizeof length);
  return length >= 2 && length <= kMaxHeaderBytes ? std::optional(length) : std::nullopt;
}

std::string_view MetadataAt(const Header& header, std::string_view key) {
  const auto found = header.metadata.find(key);
  return found == header.metadata.end() ? std::string_view() : found->second;
}

bool IsInPaddleNlpFolder(const Input& input) {
  const auto config = ReadSettings(ParentPath(input.path), kModelConfig, input.inputs);
  return config.is_object() && config.get_object().contains("paddlenlp_version");
}

// PaddleNLP writes the format "np", but so may anyone who saves through NumPy. It counts as
// Paddle's only with other evidence.
Layout LayoutOf(const Header& header, const Input& input) {
  const std::string_view format = MetadataAt(header, "format");
  const bool is_paddle = format == "pd" || format == "paddle" ||
                         (format == "np" && (MetadataAt(header, "producer") == "pdconv" ||
                                             IsInPaddleNlpFolder(input)));
  return is_paddle ? Layout::kPaddle : Layout::kTorch;
}

Entry DescribeEntry(HeaderEntry& stored, const SourcePtr& file, uint64_t data_offset, Layout layout,
                    bool from_numpy) {
  std::optional<DType> dtype = DTypeLabelled(stored.dtype);
  if (!dtype) {
    return {
        .tensor = Tensor::Placeholder(DType::kUInt8, stored.shape),
        .problem = std::format("it has the type {}, which Paddle's files cannot hold; dequantize "
                               "it and save again, or leave it out with --drop",
                               Quote(stored.dtype)),
        .foreign_dtype = Escape(stored.dtype)};
  }
  if (dtype == DType::kUInt16 && layout == Layout::kPaddle) dtype = DType::kBFloat16;
  if (dtype == DType::kUInt16 && from_numpy) {
    return {.tensor = Tensor::Placeholder(*dtype, stored.shape),
            .problem =
                "it is uint16 from NumPy, or bfloat16 if PaddleNLP wrote it; put the model's "
                "config.json beside the file, or leave the tensor out with --drop"};
  }
  SourcePtr bytes = Subrange(file, data_offset + stored.begin, stored.end - stored.begin);
  return {.tensor = Tensor::Contiguous(std::move(bytes), *dtype, std::move(stored.shape))};
}

// The safetensors package's save_model() stores only one of each set of tied tensors. For each of
// the others it adds the metadata "OMITTED NAME": "STORED NAME".
void NoteTiedTensors(const Header& header, Table& table) {
  std::unordered_set<std::string_view> stored;
  for (const auto& [key, value] : header.metadata) {
    if (key != "format" && key != "producer") stored.insert(value);
  }
  const auto tied = std::ranges::find_if(
      table.entries, [&](const Entry& entry) { return stored.contains(entry.name); });
  if (tied == table.entries.end()) return;
  const auto alias = std::ranges::find_if(
      header.metadata, [&](const auto& pair) { return pair.second == tied->name; });
  table.notes.push_back(std::format("the file stores tied tensors once: {} is there only as {}",
                                    Quote(alias->first.substr(0, 200)), Quote(tied->name)));
}

}  // namespace

std::optional<Checkpoint> Read(const Input& input) {
  const std::optional<uint64_t> length = HeaderLength(input.head);
  if (!length) return std::nullopt;
  const SourcePtr json = Subrange(input.file, kLengthBytes, *length);
  const uint64_t data_offset = kLengthBytes + *length;
  Header header = ParseHeader(json, input.file->size() - data_offset, input.inputs);
  if (header.metadata.contains("DCP_SHARDING_INFO") && BaseName(input.path).starts_with("shard-")) {
    Refuse(
        "it is one rank's part of a distributed checkpoint; save with enable_consolidation=True, "
        "and pass the consolidated folder");
  }
  Table table{.layout = LayoutOf(header, input)};
  if (table.layout == Layout::kTorch) torch::CheckNotNamedAsRank(input);
  const bool from_numpy = MetadataAt(header, "format") == "np";
  table.entries.reserve(header.entries.size());
  for (; !header.entries.empty(); header.entries.pop_front()) {
    HeaderEntry& stored = header.entries.front();
    table.entries.push_back(WithContext(
        [&] { return "tensor " + Quote(stored.name); },
        [&] { return DescribeEntry(stored, input.file, data_offset, table.layout, from_numpy); }));
    table.entries.back().name = std::move(stored.name);
  }
  NoteTiedTensors(header, table);
  return Checkpoint{.format = "safetensors", .table = std::move(table)};
}

bool IsOwnOutput(std::string_view head) {
  return HeaderLength(head) && head.contains(R"("producer":"pdconv")");
}

}  // namespace pdconv::safetensors
