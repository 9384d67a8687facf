// The readers of the files that PyTorch saves. Each file holds a pickle that refers to storages,
// which are flat arrays of bytes. The formats differ in where they put the storages.
#pragma once

#include <optional>

#include "common/formats/containers/pickle/value.h"
#include "common/formats/reader.h"

namespace pdconv::torch {

// Reads the zip that torch.save has written since 1.6, and that TorchScript writes. Its member
// "data.pkl" is the pickle, and "data/KEY" is each storage.
std::optional<Checkpoint> ReadZip(const Input& input);
// Reads what torch.save wrote before 1.6: five pickles, followed by the storages.
std::optional<Checkpoint> ReadStream(const Input& input);
// Reads the tar that torch.save wrote before 0.1.10.
std::optional<Checkpoint> ReadTarFile(const Input& input);
// Reads tensors that were saved with pickle.dump. Each storage is then a string in the pickle, in
// the format of ReadStream(). Returns nothing if the pickle names none of PyTorch's functions.
std::optional<Checkpoint> ReadPickledTensors(pickle::Value root, const Input& input);

}  // namespace pdconv::torch
