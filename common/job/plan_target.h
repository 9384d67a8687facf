#pragma once

#include "common/mapping/mapping.h"
#include "common/mapping/target.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

// Describes the target of --like, a checkpoint or what `pdconv inspect --json` printed for one.
// Reads no tensor's values. Errors name the file.
like::Target ReadTarget(const TextFile& file, Inputs& inputs);

// Whether a target is text, such as a listing, rather than weights.
bool IsJsonObject(const Source& file);

}  // namespace pdconv
