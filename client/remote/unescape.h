#pragma once

#include <string>
#include <string_view>

namespace pdconv::client {

// Undoes the ways in which programs write a string in quotes: backslash escapes, a doubled
// apostrophe, and folding over lines. It parses nothing, so the result is fit only for searching.
std::string Unescaped(std::string_view text);

}  // namespace pdconv::client
