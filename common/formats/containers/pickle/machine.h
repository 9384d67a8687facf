#pragma once

#include <functional>
#include <optional>

#include "common/formats/containers/pickle/value.h"
#include "common/storage/bytes/byte_reader.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv::pickle {

// Sees each persistent id, and may give a value to stand in place of the reference.
using Resolver = std::function<std::optional<Value>(Value id)>;

// Interprets one pickle of protocol 0 to 5 into `heap`, and leaves `reader`, which reads the heap's
// source, just after it. Nothing is imported or run, and long strings are skipped, not read.
Value Load(ByteReader& reader, Heap& heap, const Inputs& inputs, const Resolver& resolve = {});

}  // namespace pdconv::pickle
