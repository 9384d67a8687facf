#include "common/mapping/recipe/variables.h"

#include <format>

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

std::string FormatValue(const RecipeValue& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr ? *text : std::to_string(std::get<int64_t>(value));
}

struct Variables::Config {
  boost::json::value root;
};

Variables::Variables(std::map<std::string, std::string> set, std::string model_folder,
                     Inputs& inputs)
    : set_(std::move(set)), model_folder_(std::move(model_folder)), inputs_(inputs) {}

Variables::~Variables() = default;

std::optional<RecipeValue> Variables::Given(const std::string& name) const {
  const auto found = set_.find(name);
  if (found == set_.end()) return std::nullopt;
  const std::string word = LowerCase(found->second);
  if (word == "true" || word == "yes" || word == "on") return int64_t{1};
  if (word == "false" || word == "no" || word == "off") return int64_t{0};
  return found->second;
}

std::optional<RecipeValue> Variables::Field(const std::string& path) {
  if (std::optional<RecipeValue> given = Given(path)) return given;
  if (!config_)
    config_ = std::make_unique<Config>(ReadSettings(model_folder_, kModelConfig, inputs_));
  const boost::json::value* field = &config_->root;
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

void Variables::RefuseMissingField(const std::string& path) const {
  Refuse("{} is not a capture or a 'let' value, and {}; correct the name, or add --set {}",
         Quote(path),
         config_->root.is_null() ? "the input has no config.json" : "config.json lacks it",
         ShellWord(path + "=VALUE"));
}

RecipeValue& Variables::slot(size_t index) {
  if (index >= slots_.size()) slots_.resize(index + 1);
  return slots_[index];
}

}  // namespace pdconv
