#pragma once

#include <string>
#include <string_view>

#include "common/storage/inputs/inputs.h"
#include "common/tensor/table.h"

namespace pdconv {

struct Checkpoint {
  // The format's name, such as "torch-zip" or "safetensors".
  std::string format;
  Table table;
  // The folder that holds the model's config.json and tokenizer. It is empty unless the input is a
  // model folder, or is an index or a file with one of Hugging Face's usual names inside one.
  std::string model_folder;
};

struct ReadOptions {
  // The nested table to take, such as "state_dict".
  std::string select;
  // If this is set and `select` is empty, every tensor is taken under its full dotted path, rather
  // than only the table of model weights. A file without tensors is then not an error.
  bool everything = false;
};

// Describes the checkpoint at `path`, which is a file or a folder. Its format is recognized by its
// content. Only headers are read, and no code in the checkpoint is run. In the result, the names
// are distinct, valid UTF-8 and within the limits, and every view lies within its file. Errors name
// the file at fault.
Checkpoint ReadCheckpoint(std::string_view path, const ReadOptions& options, Inputs& inputs);

}  // namespace pdconv
