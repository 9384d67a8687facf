#pragma once

#include <string_view>

#include "common/mapping/edit/table_editor.h"
#include "common/mapping/options.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

// For a job with a layer list, this text ends the error on undecided matrices.
inline constexpr std::string_view kLayerListHint =
    "Paddle v1 wants a fully connected weight as [in, out] and checks only its size. "
    "--keep '*' gives the result of the torch2paddle.py script, which never transposes";

// Renames a table of alternating weights and biases to "_LAYER.w0" and "_LAYER.wbias", after the
// layers that `file` lists. Refuses a count or a shape which shows that a bias is missing. With
// `to_float32`, it casts float64 tensors to float32, the only type that Paddle v1 has.
void ApplyLayerList(const TextFile& file, bool to_float32, TableEditor& tensors, Inputs& inputs);

}  // namespace pdconv
