#pragma once

#include <functional>
#include <optional>

#include "common/formats/containers/pickle/value.h"
#include "common/storage/bytes/byte_reader.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv::pickle {

// Is called with each persistent id, and may return a value to use in place of the reference.
using Resolver = std::function<std::optional<Value>(Value id)>;

// Interprets one pickle of protocol 0 to 5, puts its objects in `heap`, and returns its root.
// `reader` must read the heap's source, and is left just after the pickle. Nothing is imported or
// run, and long strings are skipped rather than read.
Value Load(ByteReader& reader, Heap& heap, const Inputs& inputs, const Resolver& resolve = {});

}  // namespace pdconv::pickle
