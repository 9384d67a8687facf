#pragma once

#include <string_view>

#include "common/mapping/edit/table_editor.h"

namespace pdconv {

inline constexpr std::string_view kLayerListHint =
    "Paddle v1 wants a fully connected weight as [in, out] and checks only its size. "
    "--keep '*' gives the result of the torch2paddle.py script, which never transposes";

// Names a table of alternating weights and biases "_LAYER.w0" and "_LAYER.wbias", after the layers
// in `text`, one to a row. Refuses counts and shapes that show a missing bias.
void ApplyLayerList(std::string_view path, std::string_view text, bool to_float32,
                    Workspace& tensors);

}  // namespace pdconv
