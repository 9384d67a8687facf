// The weights of a static graph: a file for each tensor, or all in one "combined" file.
#pragma once

#include <optional>

#include "common/formats/reader.h"

namespace pdconv::paddle {

// One fluid record, named as its file is; or a combined file such as a .pdiparams, with names from
// the program beside it and, where a .pdiparams.info has them, the state dict's keys.
std::optional<Checkpoint> ReadFluidFile(const Input& input);

// A folder with one combined file; or a tree of fluid or v1 files, named by their paths in it.
std::optional<Checkpoint> ReadTensorFolder(const Input& input);

}  // namespace pdconv::paddle
