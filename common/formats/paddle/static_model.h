// A static graph's weights are saved in one "combined" file, such as a .pdiparams. It holds fluid
// records back to back, in the order of their names, but not the names themselves.
#pragma once

#include <optional>

#include "common/formats/reader.h"

namespace pdconv::paddle {

// Reads a file of fluid records. A single record is named after its file. A combined file gets its
// names from the program beside it, or from a .pdiparams.info if that has the state dict's keys.
std::optional<Checkpoint> ReadFluidFile(const Input& input);

// Reads a folder that holds exactly one combined file.
std::optional<Checkpoint> ReadCombinedFolder(const Input& input);

}  // namespace pdconv::paddle
