#include "client/arguments/flag_values.h"

#include <optional>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/job/request_paths.h"

namespace pdconv::client {

void SetRecipe(v1::Mapping& mapping, const std::string& text) {
  if (text.empty()) Fail(ErrorKind::kUsage, "the name is empty");
  if (NamesRecipeFile(text)) return mapping.mutable_recipe_file()->set_path(text);
  mapping.set_recipe(text);
}

void SetVariable(v1::Mapping& mapping, const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) {
    Fail(ErrorKind::kUsage, "write NAME=VALUE, not {}", Quote(text));
  }
  const std::string name = text.substr(0, equals);
  if (!mapping.mutable_set()->insert({name, text.substr(equals + 1)}).second) {
    Fail(ErrorKind::kUsage, "{} is given twice; leave one out", Quote(name));
  }
}

v1::Part ParsePart(const std::string& text) {
  const size_t slash = text.find('/');
  const std::optional<uint32_t> index = ParseInteger<uint32_t>(text.substr(0, slash));
  const std::optional<uint32_t> count = ParseInteger<uint32_t>(text.substr(slash + 1));
  if (slash == std::string::npos || !index || !count || *index >= *count) {
    Fail(ErrorKind::kUsage, "write I/N with I from 0 to N-1, such as 0/8, not {}", Quote(text));
  }
  v1::Part part;
  part.set_index(*index);
  part.set_count(*count);
  return part;
}

}  // namespace pdconv::client
