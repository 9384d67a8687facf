#pragma once

#include <string>

#include "common/tensor/table.h"

namespace pdconv {

// The error for the table's undecided matrices: what they are, and the flags that would decide
// them. A flag is offered to paste only where a bias or a name supports it, and never reaches
// another matrix.
std::string DescribeUndecided(const Table& table);

}  // namespace pdconv
