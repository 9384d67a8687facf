// A PaddleNLP model is a folder of safetensors weights, a config.json and a tokenizer. Its files
// differ slightly from those that transformers writes.
#pragma once

#include <string_view>

#include "common/storage/inputs/inputs.h"
#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv::paddle {

// Adds the config and tokenizer files of `model_folder` to `output`, in the form that PaddleNLP's
// from_pretrained() needs for the weights in `table`. If there is no config, adds a note to
// `table`.
void CarryModelFiles(Table& table, std::string_view model_folder, Inputs& inputs, Output& output);

}  // namespace pdconv::paddle
