// Paddle's static-graph ("fluid") tensor record. A file holds one, or several back to back.
//
//   u32 version = 0
//   u64 count of sequence levels; for each, u64 length and that many bytes
//   u32 version = 0
//   i32 length, and a TensorDesc message of that length
//   the elements in C order
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv::paddle {

// Whether a file that starts with `head` starts with a record.
bool IsFluid(std::string_view head);
// Every record of a file.
std::vector<Tensor> ReadFluidRecords(const SourcePtr& file);

// A folder with one record in a file for each tensor. Every dtype must be one that Paddle loads.
Output LayOutFluid(std::span<const Entry> entries);

}  // namespace pdconv::paddle
