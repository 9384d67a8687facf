#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/mapping/recipe/value.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

// The config.json beside an input. It is read once, at the first question about it, so a mapping
// that does not need the file neither fails on it nor counts it among the job's inputs.
class ModelConfig {
 public:
  // `folder` is "" for an input that has no model folder. `inputs` must outlive this.
  ModelConfig(std::string folder, Inputs& inputs);
  ~ModelConfig();

  bool Exists();
  // `path` has dots between nested keys and list indices. Returns nothing if the field is absent
  // or null. A fraction, a list or an object is returned as its JSON text.
  std::optional<RecipeValue> Field(std::string_view path);

 private:
  struct Json;

  const Json& Read();

  std::string folder_;
  Inputs& inputs_;
  std::unique_ptr<Json> json_;
};

}  // namespace pdconv
