#include "common/mapping/like/emit_map.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <format>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/like/base_recipe.h"
#include "common/mapping/recipe/builtin.h"
#include "common/mapping/recipe/default_recipe.h"
#include "common/mapping/tables/name_map.h"
#include "common/mapping/tables/text_file.h"

namespace pdconv::like {
namespace {

std::string UsageComment(const MappingOptions& options, std::string_view select) {
  std::string flags = "--recipe THIS_FILE";
  if (!select.empty()) flags += " --select " + ShellWord(select);
  for (const auto& [name, value] : options.set)
    flags += " --set " + ShellWord(std::format("{}={}", name, value));
  return std::format("# What pdconv decided. For the same output, convert with: {}\n",
                     Escape(flags));
}

// The YAML that leads to the names in the first column.
std::string StepsText(const Table& table, const MappingOptions& options, Inputs& inputs) {
  if (options.recipe_file) {
    std::string text = ReadText(*options.recipe_file, kMaxNameMapBytes, inputs);
    if (text.find(kNameMapMarker) != std::string::npos) {
      Fail(ErrorKind::kUsage, "--emit-map: {} ends in a name map already; edit its rows instead",
           Quote(options.recipe_file->path));
    }
    return text;
  }
  const std::string name = BuiltinRecipeFor(table, options, inputs);
  if (name.empty()) return "steps:\n  - use: identity\n";
  std::string text;
  // These count only in the recipe that is named.
  for (const char* key : {"layout", "format"}) {
    const std::string_view value = RecipeHeader(BuiltinRecipeText(name, ErrorKind::kUsage), key);
    if (!value.empty()) text += std::format("{}: {}\n", key, value);
  }
  return text + std::format("steps:\n  - use: {}\n", name);
}

std::string Cell(const std::string& name) {
  if (Trimmed(name) != name ||
      name.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos) {
    Refuse("--emit-map: a row cannot hold the name {}; rename it in a recipe", Quote(name));
  }
  if (name.find_first_of("\t\"#") == std::string::npos) return name;
  return '"' + boost::replace_all_copy(name, "\"", "\"\"") + '"';
}

}  // namespace

MapEmitter::MapEmitter(const Table& table, const MappingOptions& options, std::string_view select,
                       Inputs& inputs)
    : head_(UsageComment(options, select) + StepsText(table, options, inputs)),
      starts_from_input_(options.name_map || options.layers) {
  Table base = starts_from_input_ ? table : AfterBase(table, options, inputs);
  starts_.reserve(base.entries.size());
  for (Entry& entry : base.entries) {
    const Tensor& tensor = entry.tensor;
    starts_.push_back({std::move(entry.name), tensor.element_count(),
                       tensor.rank() == 0 ? 1 : tensor.shape()[0], tensor.dtype(),
                       entry.decision == Decision::kTransposed});
  }
}

std::string MapEmitter::Row(const Start& start, const Entry& entry, Layout layout, int third) {
  const Tensor& tensor = entry.tensor;
  if (start.element_count != tensor.element_count() * (third < 0 ? 1 : 3) ||
      (third >= 0 && start.is_transposed)) {
    Refuse("--emit-map: no row can say which part of {} becomes {}; split it in a recipe",
           Quote(start.name), Quote(entry.name));
  }
  std::string row =
      std::format("{}\t{}\t{}", Cell(start.name), Cell(entry.name), FormatShape(tensor.shape()));
  if (entry.decision == Decision::kTransposed && !start.is_transposed) {
    row += "\tT";
  } else if (!start.is_transposed && ((tensor.rank() == 2 && layout == Layout::kPaddle) ||
                                      entry.decision == Decision::kKept)) {
    row += "\tkeep";
  }
  if (tensor.dtype() != start.dtype) row += std::format("\t{}", Name(tensor.dtype()));
  if (third >= 0)
    row += std::format("\t{}:{}", start.rows / 3 * third, start.rows / 3 * (third + 1));
  return row + "\n";
}

std::string MapEmitter::Text(const Table& table, const std::vector<Origin>& origins) const {
  boost::unordered_flat_map<std::string_view, size_t, std::hash<std::string_view>> index;
  for (size_t i = 0; i < starts_.size(); ++i) index.emplace(starts_[i].name, i);
  std::vector<bool> is_used(starts_.size());
  std::string text =
      std::format("{}{}# source\toutput\tshape\tT (transpose) or keep, dtype, rows of the source\n",
                  head_, kNameMapMarker);
  for (size_t i = 0; i < table.entries.size(); ++i) {
    const Entry& entry = table.entries[i];
    const std::string& mapped = origins.empty() ? entry.name : origins[i].name;
    const size_t start = index.at(starts_from_input_ ? entry.sources[0] : mapped);
    is_used[start] = true;
    text += Row(starts_[start], entry, table.layout, origins.empty() ? -1 : origins[i].third);
  }
  for (size_t i = 0; i < starts_.size(); ++i) {
    if (!is_used[i]) text += Cell(starts_[i].name) + "\tdrop\n";
  }
  return text;
}

}  // namespace pdconv::like
