// Reads a static graph's program, which is saved beside its weights and is the only record of their
// names.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/storage/inputs/inputs.h"
#include "common/tensor/shape.h"

namespace pdconv::paddle {

inline constexpr std::string_view kOldProgramName = "__model__";

// The shape of each saved tensor, by its internal name. A combined file (static_model.h) holds the
// tensors in the order of this map.
using SavedVariables = std::map<std::string, Shape>;

// Reads a program in either form: protobuf (.pdmodel, __model__) or JSON.
SavedVariables ReadProgram(std::string_view path, Inputs& inputs);

}  // namespace pdconv::paddle
