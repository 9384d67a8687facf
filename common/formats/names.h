// The limits on a table's names, for readers to apply as they go.
#pragma once

#include <cstdint>
#include <string_view>

#include "common/tensor/table.h"

namespace pdconv {

// Each fails with kInvalid.
void CheckTensorCount(uint64_t count);
void CheckNameLength(std::string_view name);
// Both of those, and that the names are distinct and valid UTF-8.
void CheckEntryNames(const Table& table);

}  // namespace pdconv
