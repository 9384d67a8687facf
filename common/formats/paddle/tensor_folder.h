#pragma once

#include "common/formats/reader.h"

namespace pdconv::paddle {

// Reads a tree of fluid or v1 files that hold one tensor each. A tensor's name is its file's path
// within the folder.
std::optional<Checkpoint> ReadTensorFolder(const Input& input);

}  // namespace pdconv::paddle
