#include "common/formats/paddle/paddlenlp.h"

#include <algorithm>
#include <array>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <format>
#include <map>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/storage/inputs/settings_file.h"

namespace pdconv::paddle {
namespace {

using JsonObject = boost::json::object;

constexpr std::string_view kTokenizerConfig = "tokenizer_config.json";
constexpr std::string_view kWholeTokenizer = "tokenizer.json";
constexpr std::string_view kSpecialTokens = "special_tokens_map.json";
constexpr std::string_view kChatTemplate = "chat_template.jinja";
constexpr std::string_view kSentencePiece = "tokenizer.model";
constexpr std::string_view kPaddleSentencePiece = "sentencepiece.bpe.model";

constexpr auto kCopiedFiles = std::to_array<std::string_view>({
    "added_tokens.json",
    kChatTemplate,
    "chat_template.json",
    "generation_config.json",
    "merges.txt",
    kPaddleSentencePiece,
    kSpecialTokens,
    "spiece.model",
    kWholeTokenizer,
    kSentencePiece,
    "vocab.json",
    "vocab.txt",
});

// The files beside the input's weights.
class ModelFolder {
 public:
  ModelFolder(std::string_view path, Inputs& inputs) : path_(path), inputs_(inputs) {}

  bool Holds(std::string_view name) const { return HasSettings(path_, name, inputs_); }

  std::string ReadText(std::string_view name) const {
    return std::string(
        WithoutByteOrderMark(inputs_.ReadWhole(JoinPath(path_, name), kMaxSettingsBytes)));
  }

  // Returns an empty object if there is no such file.
  JsonObject ReadObject(std::string_view name) const {
    boost::json::value settings = ReadSettings(path_, name, inputs_);
    return settings.is_null() ? JsonObject() : std::move(settings.get_object());
  }

  OutputFile LayOutCopy(std::string_view name, std::string_view new_name) const {
    SourcePtr source = inputs_.Open(JoinPath(path_, name));
    const Shape shape = {static_cast<int64_t>(source->size())};
    const Tensor bytes = Tensor::Contiguous(std::move(source), DType::kUInt8, shape);
    return {std::string(new_name), {{{}, bytes, std::string(name)}}};
  }

 private:
  std::string_view path_;
  Inputs& inputs_;
};

// Writes a JSON object with one field on each line.
OutputFile LayOutObject(std::string_view name, const JsonObject& object) {
  std::string text;
  for (const auto& field : object) {
    text += std::format("{}\n  {}: {}", text.empty() ? '{' : ',',
                        boost::json::serialize(field.key()), SerializeSetting(field.value()));
  }
  return {std::string(name), {{text + "\n}\n"}}};
}

boost::json::value JsonOrText(const std::string& text) {
  boost::json::error_code error;
  boost::json::value json = boost::json::parse(text, error);
  return error ? boost::json::value(text) : json;
}

// Returns the floating type that most of the weights' elements have.
DType PrevailingType(const Table& table) {
  std::map<DType, int64_t> counts = {{DType::kFloat32, 0}};
  for (const Entry& entry : table.entries) {
    const Tensor& tensor = entry.tensor;
    if (IsFloating(tensor.dtype())) counts[tensor.dtype()] += tensor.element_count();
  }
  return std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })
      ->first;
}

JsonObject AdaptModelConfig(const ModelFolder& folder, const Table& table) {
  JsonObject config = folder.ReadObject(kModelConfig);
  // from_pretrained() builds the model in the config's dtype, and casts the weights to it.
  config.erase("torch_dtype");
  config["dtype"] = Name(PrevailingType(table));
  for (const auto& [name, value] : table.config_fields) config[name] = JsonOrText(value);
  return config;
}

bool IsTokenField(std::string_view name) { return name.ends_with("_token"); }

bool NamesTokens(const JsonObject& settings) {
  return std::ranges::any_of(settings, [](const auto& field) {
    return IsTokenField(field.key()) && !field.value().is_bool();
  });
}

// PaddleNLP reads one template, and only from tokenizer_config.json.
void AdaptChatTemplate(const ModelFolder& folder, JsonObject& config) {
  if (folder.Holds(kChatTemplate)) config["chat_template"] = folder.ReadText(kChatTemplate);
  const boost::json::value* named = config.if_contains("chat_template");
  if (named == nullptr || !named->is_array()) return;
  boost::json::value chosen;
  for (const boost::json::value& item : named->get_array()) {
    JsonObject entry = item.is_object() ? item.get_object() : JsonObject();
    if (entry["name"] == "default") chosen = entry["template"];
  }
  config["chat_template"] = chosen;
}

JsonObject AdaptTokenizerConfig(const ModelFolder& folder, const Table& table) {
  JsonObject config = folder.ReadObject(kTokenizerConfig);
  // A tokenizer that names its own special tokens does not get the recipe's defaults for them. Its
  // vocabulary may lack those tokens, and PaddleNLP would then add them under new ids.
  const bool has_tokens = NamesTokens(config) || NamesTokens(folder.ReadObject(kSpecialTokens));
  for (const auto& [name, value] : table.tokenizer_defaults) {
    if (!has_tokens || !IsTokenField(name)) config.emplace(name, JsonOrText(value));
  }
  // transformers 5 renamed this list.
  if (const auto* extra = config.if_contains("extra_special_tokens");
      extra != nullptr && extra->is_array()) {
    config.emplace("additional_special_tokens", boost::json::value(*extra));
  }
  AdaptChatTemplate(folder, config);
  // PretrainedTokenizerFast uses tokenizer.json as it is. Other classes rebuild the tokenizer, each
  // by its own rules, and may give different ids.
  if (folder.Holds(kWholeTokenizer)) config["tokenizer_class"] = "PretrainedTokenizerFast";
  return config;
}

void CarryTokenizerConfig(const ModelFolder& folder, Table& table, Output& output) {
  const bool has_tokenizer = folder.Holds(kTokenizerConfig) || folder.Holds(kWholeTokenizer);
  if (table.tokenizer_defaults.empty() || !has_tokenizer) {
    if (folder.Holds(kTokenizerConfig)) {
      output.files.push_back(folder.LayOutCopy(kTokenizerConfig, kTokenizerConfig));
    }
    return;
  }
  output.files.push_back(LayOutObject(kTokenizerConfig, AdaptTokenizerConfig(folder, table)));
  if (!folder.Holds(kWholeTokenizer)) {
    table.notes.emplace_back(
        "the input has no tokenizer.json, so PaddleNLP will rebuild the tokenizer by its own "
        "rules; for the same ids, save it again with transformers 5 first");
  }
}

}  // namespace

void CarryModelFiles(Table& table, std::string_view model_folder, Inputs& inputs, Output& output) {
  const ModelFolder folder(model_folder, inputs);
  if (!folder.Holds(kModelConfig)) {
    table.notes.emplace_back(
        "the input has no config.json, so give from_pretrained() the model's config yourself");
    return;
  }
  output.files.push_back(LayOutObject(kModelConfig, AdaptModelConfig(folder, table)));
  CarryTokenizerConfig(folder, table, output);
  for (const std::string_view name : kCopiedFiles) {
    if (folder.Holds(name)) output.files.push_back(folder.LayOutCopy(name, name));
  }
  if (folder.Holds(kSentencePiece) && !folder.Holds(kPaddleSentencePiece)) {
    output.files.push_back(folder.LayOutCopy(kSentencePiece, kPaddleSentencePiece));
  }
}

}  // namespace pdconv::paddle
