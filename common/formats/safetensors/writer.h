#pragma once

#include <span>

#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv::safetensors {

// Says which library will load the file. PyTorch's libraries need the format "pt" in the metadata.
// PaddleNLP needs "np" and, since it loads through NumPy, needs bfloat16 to be labelled as U16.
enum class Consumer { kTorch, kPaddle, kPaddleNlp };

// Lays out one file. Every dtype must have a Label(). The tensors stay in order, except where that
// would misalign one.
OutputFile LayOutFile(std::span<const Entry> entries, Consumer consumer);

}  // namespace pdconv::safetensors
