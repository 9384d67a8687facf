#pragma once

#include <string_view>

#include "common/tensor/table.h"

namespace pdconv {

// Makes the last checks on a mapped table, and sets `table.layout` to the layout that the output
// has. Refuses an empty table, and entries that have a problem.
//
// Each matrix of a PyTorch table that is still undecided is then decided by the class of its layer.
// If that is unknown, the table is refused with the flags to paste, followed by `undecided_hint`.
// With `keeps_layout`, which a recipe asks for by `layout: torch`, no matrix needs a decision.
void FinishTable(Table& table, bool keeps_layout, std::string_view undecided_hint);

}  // namespace pdconv
