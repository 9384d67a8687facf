#pragma once

#include "common/mapping/edit/table_editor.h"

namespace pdconv {

// Sets Entry::layer where the frameworks' own parameter names reveal it: for BatchNorm and for
// recurrent layers. Runs before any rename.
void RecognizeLayers(TableEditor& tensors);

}  // namespace pdconv
