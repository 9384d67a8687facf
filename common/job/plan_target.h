#pragma once

#include "common/mapping/options.h"
#include "common/mapping/target.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

// Reads the target of --like, which is a checkpoint or what `pdconv inspect --json` printed for
// one. It reads no tensor's values. Errors name the file.
Target ReadTarget(const TextFile& file, Inputs& inputs);

// Whether a target is text, such as a listing, rather than weights.
bool IsJsonObject(const Source& file);

}  // namespace pdconv
