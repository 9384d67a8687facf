#pragma once

#include <string>

#include "common/formats/containers/pickle/value.h"
#include "common/tensor/table.h"

namespace pdconv::pickle {

// Whether `value` is a NumPy array. A NumPy scalar is not one.
bool IsArray(Value value);

// Paddle keeps bfloat16 in arrays of uint16.
enum class UInt16Means { kUInt16, kBFloat16 };

// Returns an array's entry, without its name. Fortran order and big-endian types are handled. An
// array of strings, objects or records gets an Entry::problem. `label` names the array in errors
// from decoding.
Entry DescribeArray(Value array, const std::string& label, UInt16Means uint16);

}  // namespace pdconv::pickle
