// The tar that Paddle v2's Parameters.to_tar() writes. For each parameter, the member NAME is a v1
// file, and the member NAME.protobuf is a ParameterConfig message with its shape.
#pragma once

#include <span>

#include "common/formats/reader.h"
#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv::paddle {

// The tar may be plain or gzipped.
std::optional<Checkpoint> ReadV2Tar(const Input& input);

// All tensors must be float32.
OutputFile LayOutV2Tar(std::span<const Entry> entries);

}  // namespace pdconv::paddle
