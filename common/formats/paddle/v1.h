// A parameter of Paddle v1 and v2. It records neither a name nor a shape.
//
//   i32 version = 0, u32 bytes in a value, u64 count of values, the values
#pragma once

#include <span>
#include <string>

#include "common/formats/reader.h"
#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv::paddle {

inline constexpr uint64_t kV1HeaderBytes = 16;

// Whether a file that starts with `head` is a v1 parameter.
bool IsV1(std::string_view head);
// Returns the values as a one-dimensional tensor.
Tensor ReadV1Tensor(const SourcePtr& file);
// Reads a single parameter, and names it after its file.
std::optional<Checkpoint> ReadV1File(const Input& input);

std::string V1Header(const Tensor& tensor);

// Lays out a folder with a file for each tensor. All tensors must be float32.
Output LayOutV1(std::span<const Entry> entries);

}  // namespace pdconv::paddle
