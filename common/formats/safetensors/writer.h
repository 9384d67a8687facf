#pragma once

#include <span>

#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv::safetensors {

// Who is to load the file. PyTorch's libraries want the format "pt". PaddleNLP wants "np" and,
// since it loads through NumPy, bfloat16 labelled as U16.
enum class Consumer { kTorch, kPaddle, kPaddleNlp };

// Every dtype must have a Label(). Tensors keep their order, except where that would misalign one.
OutputFile LayOutFile(std::span<const Entry> entries, Consumer consumer);

}  // namespace pdconv::safetensors
