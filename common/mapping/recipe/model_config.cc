#include "common/mapping/recipe/model_config.h"

#include <format>
#include <utility>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/storage/inputs/settings_file.h"

namespace pdconv {
namespace {

const boost::json::value* JsonChild(const boost::json::value& parent, std::string_view key) {
  if (const auto* object = parent.if_object()) return object->if_contains(key);
  const std::optional<int64_t> index = ParseInteger(key);
  return parent.is_array() && index ? parent.get_array().if_contains(*index) : nullptr;
}

}  // namespace

struct ModelConfig::Json {
  // This is null if there is no such file.
  boost::json::value root;
};

ModelConfig::ModelConfig(std::string folder, Inputs& inputs)
    : folder_(std::move(folder)), inputs_(inputs) {}

ModelConfig::~ModelConfig() = default;

const ModelConfig::Json& ModelConfig::Read() {
  if (!json_) json_ = std::make_unique<Json>(ReadSettings(folder_, kModelConfig, inputs_));
  return *json_;
}

bool ModelConfig::Exists() { return !Read().root.is_null(); }

std::optional<RecipeValue> ModelConfig::Field(std::string_view path) {
  const boost::json::value* field = &Read().root;
  for (const std::string_view key : SplitAt(path, '.')) {
    field = JsonChild(*field, key);
    if (field == nullptr || field->is_null()) return std::nullopt;
  }
  if (field->is_bool()) return int64_t{field->get_bool()};
  boost::json::error_code error;
  const auto number = field->to_number<int64_t>(error);
  if (!error) return number;
  std::string text = field->is_string()   ? std::string(field->get_string())
                     : field->is_double() ? std::format("{:.15g}", field->get_double())
                                          : SerializeSetting(*field);
  if (text.size() > kMaxNameBytes) {
    Refuse("{} in config.json is over the limit of {} bytes", Quote(path), kMaxNameBytes);
  }
  return text;
}

}  // namespace pdconv
