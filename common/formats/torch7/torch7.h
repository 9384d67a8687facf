#pragma once

#include <optional>

#include "common/formats/reader.h"

namespace pdconv::torch7 {

// Reads what torch.save() writes in Lua, binary or ascii. An nn module gives what its twin in
// PyTorch would have in a state dict: children are numbered from 0 ("2.0.weight"), and gradients,
// activations and other scratch tensors are left out.
std::optional<Checkpoint> ReadTorch7(const Input& input);

}  // namespace pdconv::torch7
