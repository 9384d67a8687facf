#pragma once

#include "common/formats/reader.h"

namespace pdconv::paddle {

// A tree of fluid or v1 files, a tensor each, named by their paths in it.
std::optional<Checkpoint> ReadTensorFolder(const Input& input);

}  // namespace pdconv::paddle
