#include "common/formats/paddle/paddlenlp.h"

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <map>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace pdconv::paddle {
namespace {

constexpr auto kCopiedFiles = std::to_array<std::string_view>({
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "generation_config.json",
    "merges.txt",
    "sentencepiece.bpe.model",
    "special_tokens_map.json",
    "spiece.model",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "vocab.json",
    "vocab.txt",
});

// The floating type of most of the weights.
DType PrevailingType(const Table& table) {
  std::map<DType, int64_t> counts = {{DType::kFloat32, 0}};
  for (const Entry& entry : table.entries) {
    const Tensor& tensor = entry.tensor;
    if (IsFloating(tensor.dtype())) counts[tensor.dtype()] += tensor.element_count();
  }
  return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })
      ->first;
}

boost::json::object ReadModelConfig(const std::string& path, Inputs& inputs) {
  std::string text = inputs.ReadWhole(path, 16 * kMiB);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  boost::json::error_code error;
  boost::json::value config = boost::json::parse(text, error, {}, {.max_depth = kMaxDepth});
  if (!config.is_object()) Refuse("{} is not a JSON object; mend or fetch it again", Quote(path));
  return std::move(config.get_object());
}

// from_pretrained() builds the model in the config's dtype, and casts the weights to it.
OutputFile LayOutModelConfig(boost::json::object config, DType dtype) {
  config.erase("torch_dtype");
  config["dtype"] = Name(dtype);
  std::string text;
  for (const auto& field : config) {
    text += fmt::format("{}\n  {}: {}", text.empty() ? '{' : ',',
                        boost::json::serialize(field.key()), boost::json::serialize(field.value()));
  }
  return {"config.json", {{text + "\n}\n"}}};
}

OutputFile LayOutCopy(std::string_view name, SourcePtr source) {
  const Shape shape = {static_cast<int64_t>(source->size())};
  const Tensor bytes = Tensor::Contiguous(std::move(source), DType::kUInt8, shape);
  return {std::string(name), {{{}, bytes, std::string(name)}}};
}

}  // namespace

void CarryModelFiles(Table& table, std::string_view model_folder, Inputs& inputs, Output& output) {
  const std::string config_path = JoinPath(model_folder, "config.json");
  if (model_folder.empty() || !inputs.files().Status(config_path)) {
    table.notes.emplace_back(
        "the input has no config.json, so give from_pretrained() the model's config yourself");
    return;
  }
  output.files.push_back(
      LayOutModelConfig(ReadModelConfig(config_path, inputs), PrevailingType(table)));
  for (const std::string_view name : kCopiedFiles) {
    const std::string path = JoinPath(model_folder, name);
    if (inputs.files().Status(path)) output.files.push_back(LayOutCopy(name, inputs.Open(path)));
  }
}

}  // namespace pdconv::paddle
