#include "common/job/request_paths.h"

#include <algorithm>
#include <filesystem>
#include <optional>

#include "common/base/sizes.h"
#include "common/job/jobs.h"
#include "common/job/plan_target.h"
#include "common/job/request.h"
#include "common/mapping/mapping.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

std::vector<InputField> InputFieldsOf(v1::Conversion& conversion) {
  std::vector<InputField> fields = {{InputRole::kCheckpoint, *conversion.mutable_input()}};
  if (!conversion.has_mapping()) return fields;
  v1::Mapping& mapping = *conversion.mutable_mapping();
  ForEachTextFile(mapping, [&](v1::TextFile& file) {
    if (file.has_content()) return;
    const InputRole role = &file == &mapping.like() ? InputRole::kTarget : InputRole::kText;
    fields.push_back({role, *file.mutable_path(), &file});
  });
  return fields;
}

std::vector<InputField> InputFieldsOf(v1::Inspection& inspection) {
  return {{InputRole::kCheckpoint, *inspection.mutable_input()}};
}

std::vector<InputField> InputFieldsOf(v1::Work& work) {
  if (work.has_inspect()) return InputFieldsOf(*work.mutable_inspect());
  if (!work.has_verify()) return InputFieldsOf(*work.mutable_convert());
  std::vector<InputField> fields = InputFieldsOf(*work.mutable_verify());
  fields.push_back({InputRole::kComparedOutput, *work.mutable_verify()->mutable_output()});
  return fields;
}

std::vector<std::string> MappingPathsOf(const v1::Mapping& mapping) {
  const auto recipe_folder = std::filesystem::path(mapping.recipe_file().path()).parent_path();
  std::vector<std::string> paths;
  ForEachTextFile(mapping, [&](const v1::TextFile& file) {
    const bool is_used = std::ranges::any_of(
        mapping.used_files(), [&](const v1::TextFile& used) { return &used == &file; });
    paths.push_back(is_used ? (recipe_folder / file.path()).string() : file.path());
  });
  return paths;
}

std::map<std::string, std::string> FilesUsedByRecipe(const std::string& path,
                                                     const FileSystem& files) {
  Inputs inputs(files);
  return RecipesUsedBy(*ReadRecipe({path}, inputs), inputs);
}

bool IsListingFile(const std::string& path, const FileSystem& files) {
  const FileStatus status = files.Status(path).value_or(FileStatus());
  // The first look is short, because most targets are weights, which are not to be sent anywhere.
  return IsJsonObject(*MemorySource(files.ReadHead(path, status, 256))) &&
         !files.ReadHead(path, status, 64 * kKiB).contains("\"weight_map\":");
}

bool NamesRecipeFile(const std::string& text) {
  if (LooksLikeRecipeFile(text)) return true;
  // A model's folder or a stray file must not hide the built-in recipe of the same name.
  const std::optional<FileStatus> status = FileSystem().Status(text);
  return status && status->kind == FileKind::kFile &&
         !std::ranges::contains(ListRecipes().recipes(), text, &v1::Recipe::name);
}

}  // namespace pdconv
