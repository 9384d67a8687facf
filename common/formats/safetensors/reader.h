#pragma once

#include <optional>
#include <string_view>

#include "common/formats/reader.h"

namespace pdconv::safetensors {

std::optional<Checkpoint> Read(const Input& input);

// Whether a file that starts with `head` is a safetensors file from pdconv.
bool IsOwnOutput(std::string_view head);

}  // namespace pdconv::safetensors
