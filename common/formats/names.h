// Checks on the number and the names of a table's tensors. Readers call them as they go, so that a
// bad file is refused before it has used much memory.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/tensor/table.h"

namespace pdconv {

// Each fails with kInvalid.
void CheckTensorCount(uint64_t count);
void CheckNameLength(std::string_view name);
// Makes both of those checks, and also checks that the names are distinct and valid UTF-8.
void CheckEntryNames(const Table& table);

}  // namespace pdconv
