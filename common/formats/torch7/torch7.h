#pragma once

#include <optional>

#include "common/formats/reader.h"

namespace pdconv::torch7 {

// Reads what Lua's torch.save() writes, in binary or ascii. objects.h describes the layout. An nn
// module gives the names that the same model would have in a PyTorch state dict, with children
// numbered from 0, as in "2.0.weight". Gradients, activations and other scratch tensors are left
// out.
std::optional<Checkpoint> ReadTorch7(const Input& input);

}  // namespace pdconv::torch7
