// A static graph is saved beside its weights, and is the only record of their names.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/storage/inputs/inputs.h"
#include "common/tensor/shape.h"

namespace pdconv::paddle {

inline constexpr std::string_view kOldProgramName = "__model__";

// Shapes by internal name. A combined file holds the tensors in this order.
using SavedVariables = std::map<std::string, Shape>;

// Reads a program in either form: protobuf (.pdmodel, __model__) or JSON.
SavedVariables ReadProgram(std::string_view path, Inputs& inputs);

}  // namespace pdconv::paddle
