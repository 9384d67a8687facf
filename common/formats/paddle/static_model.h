// The weights of a static graph, all in one "combined" file.
#pragma once

#include <optional>

#include "common/formats/reader.h"

namespace pdconv::paddle {

// One fluid record, named as its file is; or a combined file such as a .pdiparams, with names from
// the program beside it and, where a .pdiparams.info has them, the state dict's keys.
std::optional<Checkpoint> ReadFluidFile(const Input& input);

// A folder with one combined file.
std::optional<Checkpoint> ReadCombinedFolder(const Input& input);

}  // namespace pdconv::paddle
