// Helpers for the formats that use each tensor's name as a path: fluid, v1 and v2-tar.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv {

// Refuses a name that is not a plain relative path, or that another name needs as a folder.
void CheckNamesArePaths(std::span<const Entry> entries);

// Lays out a folder with one file for each tensor. The file has the tensor's name, and holds the
// bytes that `header` returns, followed by the elements.
Output LayOutFilePerTensor(std::span<const Entry> entries,
                           const std::function<std::string(const Tensor&)>& header);

}  // namespace pdconv
