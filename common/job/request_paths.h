// Which files a request names. The programs use this to send, watch and guard those files without
// knowing what is in them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/storage/posix/file_system.h"
#include "pdconv/v1/conversion.pb.h"
#include "pdconv/v1/converter.pb.h"

namespace pdconv {

enum class InputRole {
  // A checkpoint whose tensors the job reads.
  kCheckpoint,
  // The output that a verification compares with its input.
  kComparedOutput,
  // The target of --like, which is a listing or a checkpoint. The job only describes it.
  kTarget,
  // A recipe or a table.
  kText,
};

// One field of a request that names an input. It points into the request.
struct InputField {
  InputRole role;
  std::string& path;
  // The message that holds `path`, if the field can carry the file's content instead.
  v1::TextFile* text_file = nullptr;
};

// Every field that names an input for the job to open, so not those that carry their content. A new
// input of a job is added here, and then travels to the daemon like the others.
std::vector<InputField> InputFieldsOf(v1::Conversion& conversion);
std::vector<InputField> InputFieldsOf(v1::Inspection& inspection);
std::vector<InputField> InputFieldsOf(v1::Work& work);

// The paths of the recipe, table and target that `mapping` names, whether or not it carries their
// content, and of the used files that it carries.
std::vector<std::string> MappingPathsOf(const v1::Mapping& mapping);

// Loads the recipe at `path`, and returns the files that it names in `use` at any depth. Each one's
// name from the recipe's folder is mapped to its path.
std::map<std::string, std::string> FilesUsedByRecipe(const std::string& path,
                                                     const FileSystem& files);

// Whether the regular file at `path` is a listing of tensors, rather than weights or their index.
bool IsListingFile(const std::string& path, const FileSystem& files);

// Whether the value of --recipe means a file on this machine rather than a built-in recipe.
bool NamesRecipeFile(const std::string& text);

}  // namespace pdconv
