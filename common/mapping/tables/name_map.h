#pragma once

#include <cstddef>
#include <string>

#include "common/mapping/edit/table_editor.h"
#include "common/mapping/options.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

// Rows of "SOURCE TARGET SHAPE [ACTION...]" or "SOURCE drop", as docs/recipes.md describes them.
struct NameMap {
  std::string path;
  std::string text;
  // The line of the file at which `text` starts.
  size_t first_line = 1;
};

NameMap ReadNameMap(const TextFile& file, Inputs& inputs);

// Runs all the rows as one step, and puts the table in their order. One source may fill several
// targets. A tensor without a row is not refused here but marked with a problem, so that --drop can
// still leave it out. With `keeps_layout`, a row that changes no shape decides no matrix.
void ApplyNameMap(const NameMap& map, bool keeps_layout, TableEditor& tensors);

}  // namespace pdconv
