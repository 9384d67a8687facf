#include "client/files/mapping_files.h"

#include <algorithm>

#include "client/files/file_tree.h"
#include "common/job/plan_target.h"
#include "common/mapping/mapping.h"

namespace pdconv::client {

std::map<std::string, std::string> FilesUsedByRecipe(const v1::Mapping& mapping) {
  const std::string& path = mapping.recipe_file().path();
  if (!IsRegularFile(path)) return {};
  Inputs inputs;
  return RecipesUsedBy(*ReadRecipe({path}, inputs), inputs);
}

bool IsListingFile(const std::string& path) {
  if (!IsRegularFile(path)) return false;
  const SourcePtr file = Inputs().Open(path);
  if (!IsJsonObject(*file)) return false;
  const std::string head = ReadBytes(*file, 0, std::min(file->size(), 64 * kKiB));
  return head.find("\"weight_map\":") == std::string::npos;
}

}  // namespace pdconv::client
