// Results go to stdout and everything else to stderr.
#pragma once

#include <string>
#include <string_view>

namespace pdconv::client {

// Writes a result as it is. Both fail if stdout cannot take it.
void Print(std::string_view text);
void FlushResults();

// Writes "pdconv: MESSAGE" to stderr.
void Say(std::string_view message);

// Escape() for text of several lines.
std::string EscapeLines(std::string_view text);

}  // namespace pdconv::client
