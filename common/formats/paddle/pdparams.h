// What paddle.save() writes: one pickle of NumPy arrays, in which uint16 stands for bfloat16.
#pragma once

#include <span>
#include <string_view>

#include "common/formats/containers/pickle/value.h"
#include "common/formats/reader.h"
#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv::paddle {

// Keys that paddle.load() takes for its own: each key's internal name, and how to join the slices
// of an array that was too large for its pickle protocol.
inline constexpr std::string_view kNameTableKey = "StructuredToParameterName@@";
inline constexpr std::string_view kSliceTableKey = "UnpackBigParamInfor@@";

// How our files start: protocol 4, then a dict with no frame around it, unlike Python's.
inline constexpr std::string_view kPdparamsOpening = "\x80\x04}";
// For a file that keeps PyTorch's layouts, a None is first pushed and popped.
inline constexpr std::string_view kTorchLayoutOpening = "\x80\x04N0}";

// Reads any pickle. Arrays that nothing shows to be Paddle's get the format "pickle" and PyTorch's
// layout, so that the user decides on their transposes.
Checkpoint ReadPickledArrays(pickle::Value root, const Input& input);

// A dict of C-ordered arrays at protocol 4. Every dtype must be one that Paddle loads.
OutputFile LayOutPdparams(std::span<const Entry> entries, Layout layout);

}  // namespace pdconv::paddle
