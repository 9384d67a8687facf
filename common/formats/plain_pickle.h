#pragma once

#include "common/formats/reader.h"

namespace pdconv {

// Reads a file that is a single pickle, either of PyTorch tensors or of NumPy arrays. Which it is
// shows only once the pickle is loaded, so this loads it and then calls the right format's reader.
std::optional<Checkpoint> ReadPlainPickle(const Input& input);

}  // namespace pdconv
