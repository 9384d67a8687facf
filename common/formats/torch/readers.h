// PyTorch's containers. Each is a pickle that refers to storages, and a way to find those.
#pragma once

#include <optional>

#include "common/formats/containers/pickle/value.h"
#include "common/formats/reader.h"

namespace pdconv::torch {

// torch.save since 1.6, and TorchScript.
std::optional<Checkpoint> ReadZip(const Input& input);
// torch.save before 1.6: five pickles, then the storages.
std::optional<Checkpoint> ReadStream(const Input& input);
// torch.save before 0.1.10.
std::optional<Checkpoint> ReadTarFile(const Input& input);
// pickle.dump of tensors, each of whose storages is then a stream inside the pickle.
std::optional<Checkpoint> ReadPickledTensors(pickle::Value root, const Input& input);

}  // namespace pdconv::torch
