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
// Describes every record in a file.
std::vector<Tensor> ReadFluidRecords(const SourcePtr& file);

// Lays out a folder with a one-record file for each tensor. Paddle must be able to load every
// dtype.
Output LayOutFluid(std::span<const Entry> entries);

}  // namespace pdconv::paddle
