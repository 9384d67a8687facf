#pragma once

#include "common/mapping/edit/table_editor.h"

namespace pdconv {

// Sets Entry::layer for the tensors of BatchNorm and recurrent layers, which the frameworks' own
// parameter names give away. Call it before any tensor is renamed.
void RecognizeLayers(TableEditor& tensors);

}  // namespace pdconv
