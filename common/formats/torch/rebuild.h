// PyTorch pickles a tensor as a call to a function that rebuilds it. This file interprets such
// calls.
#pragma once

#include <functional>
#include <string>

#include "common/formats/torch/storage.h"
#include "common/tensor/table.h"

namespace pdconv::torch {

// Whether `value` stands for a tensor or a storage, even of a kind that cannot be converted.
bool IsTensor(pickle::Value value);

// Opens a storage, given the pickle's persistent reference to it, or the pickled call that makes
// it.
using StorageOpener = std::function<Storage(pickle::Value storage)>;

// Returns a tensor's entry, without its name. A tensor that has no plain values in this file, such
// as a meta, sharded, quantized or sparse one, gets an Entry::problem. `label` names the file in
// errors from decoding.
Entry RebuildTensor(pickle::Value tensor, const StorageOpener& open, const std::string& label);

}  // namespace pdconv::torch
