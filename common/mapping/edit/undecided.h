#pragma once

#include <string>

#include "common/tensor/table.h"

namespace pdconv {

// Returns the error message for a table's undecided matrices. It says what each seems to be, and
// which flags would decide it. A flag is offered ready to paste only if a bias or a name supports
// it, and its pattern matches no other matrix.
std::string DescribeUndecided(const Table& table);

}  // namespace pdconv
