// Chooses which file of a model's folder to read. Such a folder often holds the same weights in
// several formats, a trainer's other state, and perhaps an earlier output of pdconv.
#pragma once

#include <optional>
#include <string>

#include "common/formats/reader.h"

namespace pdconv::huggingface {

// Reads the weights in a model's folder. It prefers files in the same order as from_pretrained(),
// and takes a file with an unusual name if that is the only one. A file that pdconv may have
// written is taken only if there is no other. A note in the table says which file was read.
std::optional<Checkpoint> ReadAnyWeightsIn(const Input& folder);

// Like ReadAnyWeightsIn(), but also reads a repository's folder in Hugging Face's cache. It returns
// nothing if the best file has an unusual name and may be an output of pdconv. Such a file could be
// lying in a folder of another format, whose reader should have its turn first.
std::optional<Checkpoint> ReadFolder(const Input& input);

// Returns the Checkpoint::model_folder for an input that is a file.
std::string ModelFolderOf(const Input& file);

}  // namespace pdconv::huggingface
