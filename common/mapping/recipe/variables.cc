#include "common/mapping/recipe/variables.h"

#include "common/base/error.h"
#include "common/base/text.h"

namespace pdconv {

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
  return config_.Field(path);
}

void Variables::RefuseMissingField(const std::string& path) const {
  Refuse("{} is not a capture or a 'let' value, and {}; correct the name, or add --set {}",
         Quote(path), config_.Exists() ? "config.json lacks it" : "the input has no config.json",
         ShellWord(path + "=VALUE"));
}

RecipeValue& Variables::slot(size_t index) {
  if (index >= slots_.size()) slots_.resize(index + 1);
  return slots_[index];
}

}  // namespace pdconv
