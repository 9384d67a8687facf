#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace pdconv {

bool IsUtf8(std::string_view text);

// `text` as one line of valid UTF-8 that is safe on a terminal: control characters, direction
// overrides and stray bytes become \xNN.
std::string Escape(std::string_view text);

// Escape() in single quotes: how a name or path appears in a message.
std::string Quote(std::string_view text);

// `text` as one shell word, for flags that users paste.
std::string ShellWord(std::string_view text);

// "1 tensor", "2 tensors".
std::string Count(uint64_t count, std::string_view noun);

}  // namespace pdconv
