#pragma once

#include <string>

namespace pdconv {

// Returns 16 random hexadecimal digits.
std::string RandomId();

}  // namespace pdconv
