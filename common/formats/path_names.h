// For formats in which a tensor's name is a path.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv {

// Refuses a name that is not a plain path below a folder, or is both a file and a folder.
void CheckNamesArePaths(std::span<const Entry> entries);

// A folder with a file for each tensor, under its name: `header`'s bytes, then the elements.
Output LayOutFilePerTensor(std::span<const Entry> entries,
                           const std::function<std::string(const Tensor&)>& header);

}  // namespace pdconv
