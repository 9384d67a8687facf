#pragma once

#include <string>
#include <string_view>

#include "common/storage/inputs/inputs.h"
#include "common/tensor/table.h"

namespace pdconv {

struct Checkpoint {
  // Such as "torch-zip" or "safetensors".
  std::string format;
  Table table;
  // The folder that holds the model's config.json and tokenizer, if the input is a model folder,
  // an index, or a file in such a folder under one of Hugging Face's names. Else empty.
  std::string model_folder;
};

struct ReadOptions {
  // The nested table to take, such as "state_dict".
  std::string select;
  // With nothing selected: take every tensor under its full dotted path, rather than the one
  // table of model weights. A file without tensors is then no error.
  bool everything = false;
};

// Describes the checkpoint at `path`, a file or folder whose format is told by content. Reads
// headers only and runs nothing. In the result, names are distinct, valid UTF-8 and within the
// limits, and every view lies within its file. Errors name the file.
Checkpoint ReadCheckpoint(std::string_view path, const ReadOptions& options, Inputs& inputs);

}  // namespace pdconv
