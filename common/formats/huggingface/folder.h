#pragma once

#include <optional>
#include <string>

#include "common/formats/reader.h"

namespace pdconv::huggingface {

// Reads the weights in a model's folder, or in the cache's folder for a repository. It prefers
// files as from_pretrained does, takes a file of another name if that is the only one, and takes
// what pdconv may have written only if there is nothing else. A note says which.
std::optional<Checkpoint> ReadAnyWeightsIn(const Input& folder);

// The same, but leaves a folder whose best file may be a stray output to the readers of other kinds
// of folder.
std::optional<Checkpoint> ReadFolder(const Input& input);

// The Checkpoint::model_folder of a file.
std::string ModelFolderOf(const Input& file);

}  // namespace pdconv::huggingface
