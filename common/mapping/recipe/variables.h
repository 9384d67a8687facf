#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/storage/inputs/inputs.h"

namespace pdconv {

// What an expression gives. True and false are 1 and 0.
using RecipeValue = std::variant<int64_t, std::string>;

std::string FormatValue(const RecipeValue& value);

// The values that a recipe can name: its own, those of --set, and the fields of config.json.
class Variables {
 public:
  // `model_folder` may be empty. Its config.json is read only if a field is asked for.
  Variables(std::map<std::string, std::string> set, std::string model_folder, Inputs& inputs);
  ~Variables();

  // The value that --set gives `name`.
  std::optional<RecipeValue> Given(const std::string& name) const;
  // From --set, or else config.json. `path` has dots between nested keys and list indices.
  // Empty if the field is absent or null.
  std::optional<RecipeValue> Field(const std::string& path);
  [[noreturn]] void RefuseMissingField(const std::string& path) const;

  // The storage of a `let`.
  RecipeValue& slot(size_t index);

 private:
  struct Config;

  std::map<std::string, std::string> set_;
  std::string model_folder_;
  Inputs& inputs_;
  std::unique_ptr<Config> config_;
  std::vector<RecipeValue> slots_;
};

}  // namespace pdconv
