#pragma once

#include "common/formats/containers/pickle/value.h"
#include "common/formats/reader.h"

namespace pdconv::torch {

// Refuses a file that one rank of DeepSpeed, Megatron or Llama wrote with only its share of the
// model. Nothing in such tensors shows that they are parts.
void CheckNotRankFile(pickle::Value root, const Input& input);
// The part of that check that goes by the file's path, for any container.
void CheckNotNamedAsRank(const Input& input);

}  // namespace pdconv::torch
