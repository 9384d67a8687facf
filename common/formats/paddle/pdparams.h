// A .pdparams file is what paddle.save() writes: one pickle of a dict of NumPy arrays, in which
// uint16 stands for bfloat16. The top of pdparams_writer.cc shows the exact bytes that we write.
#pragma once

#include <span>
#include <string_view>

#include "common/formats/containers/pickle/value.h"
#include "common/formats/reader.h"
#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv::paddle {

// Keys that paddle.load() reserves. The first holds each tensor's internal name. The second says
// how to join the slices of an array that was too large for its pickle protocol.
inline constexpr std::string_view kNameTableKey = "StructuredToParameterName@@";
inline constexpr std::string_view kSliceTableKey = "UnpackBigParamInfor@@";

// Our files start with protocol 4 and then a dict. Python would put a frame before the dict, so
// this opening identifies a file as ours.
inline constexpr std::string_view kPdparamsOpening = "\x80\x04}";
// A file of ours that has PyTorch's layouts says so by first pushing and popping a None.
inline constexpr std::string_view kTorchLayoutOpening = "\x80\x04N0}";

// Reads the NumPy arrays of any pickle. If nothing shows that they are Paddle's, the result has the
// format "pickle" and PyTorch's layout, so that the user has to decide on their transposes.
Checkpoint ReadPickledArrays(pickle::Value root, const Input& input);

// Lays out a dict of C-ordered arrays at protocol 4. Paddle must be able to load every dtype.
OutputFile LayOutPdparams(std::span<const Entry> entries, Layout layout);

}  // namespace pdconv::paddle
