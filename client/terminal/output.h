// Results go to stdout and everything else to stderr.
#pragma once

#include <string>
#include <string_view>

namespace pdconv::client {

// Print() writes to stdout without escaping. Both functions fail if stdout cannot be written.
void Print(std::string_view text);
void FlushResults();

// Writes "pdconv: MESSAGE" to stderr.
void Say(std::string_view message);

// Like Escape(), but leaves newlines as they are.
std::string EscapeLines(std::string_view text);

}  // namespace pdconv::client
