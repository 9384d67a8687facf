// These treat paths as text, and never touch the disk. The parent of "a" is ".", and trailing
// slashes are ignored.
#pragma once

#include <string>
#include <string_view>

namespace pdconv {

std::string JoinPath(std::string_view folder, std::string_view name);
std::string ParentPath(std::string_view path);
std::string BaseName(std::string_view path);

}  // namespace pdconv
