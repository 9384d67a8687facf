#pragma once

#include <optional>
#include <string_view>

#include "common/formats/reader.h"

namespace pdconv::safetensors {

// Reads one safetensors file, whose layout header.h describes. The table has Paddle's layout if the
// metadata or the folder's config.json shows that it was written for Paddle, and else PyTorch's.
std::optional<Checkpoint> Read(const Input& input);

// Whether a file that starts with `head` is a safetensors file from pdconv.
bool IsOwnOutput(std::string_view head);

}  // namespace pdconv::safetensors
