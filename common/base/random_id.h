#pragma once

#include <string>

namespace pdconv {

// 16 random hexadecimal digits.
std::string RandomId();

}  // namespace pdconv
