#include "common/mapping/like/emit_map.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/unordered/unordered_flat_map.hpp>
#include <format>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/recipe/document.h"

namespace pdconv::like {
namespace {

std::string UsageComment(const MappingOptions& options) {
  std::string flags = "--recipe THIS_FILE";
  if (!options.select.empty()) flags += " --select " + ShellWord(options.select);
  for (const auto& [name, value] : options.set)
    flags += " --set " + ShellWord(std::format("{}={}", name, value));
  return std::format("# What pdconv decided. For the same output, convert with: {}\n",
                     Escape(flags));
}

// Returns the YAML that gives the tensors the names in the first column.
std::string StepsText(const RecipeDocument* recipe) {
  if (recipe == nullptr) return "steps:\n  - use: identity\n";
  if (recipe->name_map) {
    Fail(ErrorKind::kUsage, "--emit-map: {} ends in a name map already; edit its rows instead",
         Quote(recipe->path));
  }
  if (!recipe->is_builtin) return recipe->text;
  std::string text;
  // These keys have no effect in a recipe that is only used, so they are repeated.
  for (const char* key : {"layout", "format"}) {
    const std::string value = recipe->TextAt(key);
    if (!value.empty()) text += std::format("{}: {}\n", key, value);
  }
  return text + std::format("steps:\n  - use: {}\n", recipe->path);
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

MapEmitter::MapEmitter(const MappingOptions& options, const RecipeDocument* recipe)
    : head_(UsageComment(options) + StepsText(recipe)),
      starts_from_input_(options.name_map || options.layers) {}

void MapEmitter::RecordSources(TableEditor& tensors) {
  const std::vector<TableEditor::Id> ids = tensors.InOrder();
  sources_.reserve(ids.size());
  for (const TableEditor::Id id : ids) {
    const Entry& entry = tensors.at(id);
    const Tensor& tensor = entry.tensor;
    sources_.push_back({entry.name, tensor.element_count(),
                        tensor.rank() == 0 ? 1 : tensor.shape()[0], tensor.dtype(),
                        entry.decision == Decision::kTransposed});
  }
}

std::string MapEmitter::Row(const RowSource& source, const Entry& entry, Layout layout, int third) {
  const Tensor& tensor = entry.tensor;
  if (source.element_count != tensor.element_count() * (third < 0 ? 1 : 3) ||
      (third >= 0 && source.is_transposed)) {
    Refuse("--emit-map: no row can say which part of {} becomes {}; split it in a recipe",
           Quote(source.name), Quote(entry.name));
  }
  std::string row =
      std::format("{}\t{}\t{}", Cell(source.name), Cell(entry.name), FormatShape(tensor.shape()));
  if (entry.decision == Decision::kTransposed && !source.is_transposed) {
    row += "\tT";
  } else if (!source.is_transposed && ((tensor.rank() == 2 && layout == Layout::kPaddle) ||
                                       entry.decision == Decision::kKept)) {
    row += "\tkeep";
  }
  if (tensor.dtype() != source.dtype) row += std::format("\t{}", Name(tensor.dtype()));
  if (third >= 0)
    row += std::format("\t{}:{}", source.rows / 3 * third, source.rows / 3 * (third + 1));
  return row + "\n";
}

std::string MapEmitter::Text(const Table& table, const std::vector<Origin>& origins) const {
  boost::unordered_flat_map<std::string_view, size_t, std::hash<std::string_view>> index;
  for (size_t i = 0; i < sources_.size(); ++i) index.emplace(sources_[i].name, i);
  std::vector<bool> is_used(sources_.size());
  std::string text =
      std::format("{}{}# source\toutput\tshape\tT (transpose) or keep, dtype, rows of the source\n",
                  head_, kNameMapMarker);
  for (size_t i = 0; i < table.entries.size(); ++i) {
    const Entry& entry = table.entries[i];
    const std::string& mapped = origins.empty() ? entry.name : origins[i].name;
    const size_t source = index.at(starts_from_input_ ? entry.sources[0] : mapped);
    is_used[source] = true;
    text += Row(sources_[source], entry, table.layout, origins.empty() ? -1 : origins[i].third);
  }
  for (size_t i = 0; i < sources_.size(); ++i) {
    if (!is_used[i]) text += Cell(sources_[i].name) + "\tdrop\n";
  }
  return text;
}

}  // namespace pdconv::like
