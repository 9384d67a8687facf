#pragma once

#include "common/formats/reader.h"

namespace pdconv {

// A file that is one pickle, of PyTorch's tensors or of NumPy's arrays. Only its content tells
// which.
std::optional<Checkpoint> ReadPlainPickle(const Input& input);

}  // namespace pdconv
