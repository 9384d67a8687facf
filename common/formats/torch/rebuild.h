// PyTorch pickles a tensor as a call that would rebuild it. These read such calls.
#pragma once

#include <functional>
#include <string>

#include "common/formats/torch/storage.h"
#include "common/tensor/table.h"

namespace pdconv::torch {

// Whether `value` stands for a tensor or a storage, even of a kind that cannot be converted.
bool IsTensor(pickle::Value value);

// Finds the storage of a persistent reference, or of a call that carries one.
using StorageOpener = std::function<Storage(pickle::Value storage)>;

// A tensor's entry, without its name. One that has no plain values in this file (meta, sharded,
// quantized, sparse) gets a problem. `label` names the file in errors from decoding.
Entry RebuildTensor(pickle::Value tensor, const StorageOpener& open, const std::string& label);

}  // namespace pdconv::torch
