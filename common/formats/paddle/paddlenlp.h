#pragma once

#include <string_view>

#include "common/storage/inputs/inputs.h"
#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv::paddle {

// Adds to `output` the config and tokenizer files of `model_folder`, in the form that PaddleNLP's
// from_pretrained() needs beside the weights in `table`. Notes it there if no config is found.
void CarryModelFiles(Table& table, std::string_view model_folder, Inputs& inputs, Output& output);

}  // namespace pdconv::paddle
