#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/mapping/recipe/model_config.h"
#include "common/mapping/recipe/value.h"

namespace pdconv {

// The values that a running recipe can name: its own `let` values, those of --set, and the fields
// of config.json.
class Variables {
 public:
  // Both arguments must outlive this.
  Variables(const std::map<std::string, std::string>& set, ModelConfig& config)
      : set_(set), config_(config) {}

  // The value that --set gives `name`, if any.
  std::optional<RecipeValue> Given(const std::string& name) const;
  // The value that --set gives `path`, or else that field of config.json, if any.
  std::optional<RecipeValue> Field(const std::string& path);
  [[noreturn]] void RefuseMissingField(const std::string& path) const;

  // Where the value of a `let` is stored. The compiler gives each `let` an index of its own.
  RecipeValue& slot(size_t index);

 private:
  const std::map<std::string, std::string>& set_;
  ModelConfig& config_;
  std::vector<RecipeValue> slots_;
};

}  // namespace pdconv
