#pragma once

#include <cstdint>
#include <format>
#include <iterator>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace pdconv {

bool IsUtf8(std::string_view text);
// Fails with kInvalid unless the file's bytes are UTF-8 without NUL.
void CheckIsText(std::string_view bytes, std::string_view path);
std::string_view WithoutByteOrderMark(std::string_view text);

// `text` as one line of valid UTF-8 that is safe on a terminal: control characters, direction
// overrides and stray bytes become \xNN.
std::string Escape(std::string_view text);

// Escape() in single quotes: how a name or path appears in a message.
std::string Quote(std::string_view text);

// `text` as one shell word, for flags that users paste.
std::string ShellWord(std::string_view text);

// "1 tensor", "2 tensors".
std::string Count(uint64_t count, std::string_view noun);

// The items as std::format() prints each one, with `separator` between them.
template <std::ranges::input_range Items>
std::string Join(Items&& items, std::string_view separator) {
  std::string text;
  for (std::string_view gap; const auto& item : items) {
    std::format_to(std::back_inserter(text), "{}{}", std::exchange(gap, separator), item);
  }
  return text;
}

std::string_view Trimmed(std::string_view text);
std::string LowerCase(std::string_view text);
std::vector<std::string_view> SplitAt(std::string_view text, char separator);
// The number that all of `text` spells, if any.
std::optional<int64_t> ParseInteger(std::string_view text);

}  // namespace pdconv
