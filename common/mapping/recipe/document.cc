#include "common/mapping/recipe/document.h"

#include <algorithm>
#include <utility>

#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/mapping/tables/text_file.h"

namespace pdconv {
namespace {

// Parsed YAML can take fifty times the memory of its text.
constexpr size_t kMaxShortRecipeBytes = 16 * kKiB;

}  // namespace

std::string RecipeDocument::TextAt(std::string_view key) const {
  const Yaml* value = root.kind == Yaml::Kind::kMap ? root.Find(key) : nullptr;
  return value != nullptr ? value->scalar : "";
}

bool IsRecipePath(std::string_view name) { return name.contains('.') || name.contains('/'); }

Yaml ParseRecipeYaml(const std::string& text, std::string_view path, RecipeBudget& budget) {
  if (text.size() > budget.text_bytes) {
    Refuse("{}: with the recipes it uses, it is over the limit of 1 MiB", Quote(path));
  }
  budget.text_bytes -= text.size();
  return ParseYaml(text, path, budget.tree_bytes);
}

RecipeDocument ReadRecipeFile(const TextFile& file, Inputs& inputs) {
  RecipeDocument recipe{.path = file.path, .text = ReadText(file, kMaxTableBytes, inputs)};
  if (file.content || !file.used.empty()) recipe.sent_files = file.used;
  if (const size_t marker = recipe.text.find(kNameMapMarker); marker != std::string::npos) {
    std::string rows = std::exchange(recipe.text, recipe.text.substr(0, marker + 1));
    rows.erase(0, marker + kNameMapMarker.size());
    const size_t marker_line = std::ranges::count(recipe.text, '\n') + 1;
    recipe.name_map = NameMap{file.path, std::move(rows), marker_line + 1};
  }
  recipe.root = ParseRecipeYaml(recipe.text, recipe.path, recipe.budget_left);
  return recipe;
}

std::optional<RecipeDocument> ReadShortRecipeFile(const TextFile& file, const FileSystem& files) {
  Inputs inputs(files);
  std::string start;
  if (file.content) {
    start = file.content->substr(0, kMaxShortRecipeBytes);
  } else {
    const SourcePtr source = inputs.Open(file.path);
    start = ReadBytes(*source, 0, std::min<uint64_t>(source->size(), kMaxShortRecipeBytes));
  }
  // A cut in the middle of a line could split a character.
  const bool is_cut = start.size() == kMaxShortRecipeBytes;
  if (is_cut) start.resize(start.find_last_of("\r\n") + 1);
  try {
    RecipeDocument recipe = ReadRecipeFile({file.path, std::move(start)}, inputs);
    if (is_cut && !recipe.name_map) return std::nullopt;
    recipe.name_map.reset();
    return recipe;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return std::nullopt;
  }
}

}  // namespace pdconv
