#pragma once

#include "common/formats/containers/pickle/value.h"
#include "common/formats/reader.h"

namespace pdconv::torch {

// Refuses a file in which one rank of DeepSpeed, Megatron or Llama saved only its share of the
// model. The tensors themselves do not show that they are parts, so this looks at the pickle's
// other values and at the file's path.
void CheckNotRankFile(pickle::Value root, const Input& input);
// Makes only the checks on the path, and so suits formats that have no pickle.
void CheckNotNamedAsRank(const Input& input);

}  // namespace pdconv::torch
