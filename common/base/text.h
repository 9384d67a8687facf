#pragma once

#include <charconv>
#include <concepts>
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
// Fails with kInvalid unless `bytes`, the content of the file at `path`, are UTF-8 without NUL.
void CheckIsText(std::string_view bytes, std::string_view path);
std::string_view WithoutByteOrderMark(std::string_view text);

// Returns `text` as one line of valid UTF-8 that is safe to print on a terminal. Control
// characters, direction overrides and stray bytes become \xNN.
std::string Escape(std::string_view text);

// Returns Escape(text) in single quotes, which is how a name or path appears in a message.
std::string Quote(std::string_view text);

// Quotes `text` as one shell word, for flags that users paste.
std::string ShellWord(std::string_view text);

// Returns a count with its noun, such as "1 tensor" or "2 tensors".
std::string Count(uint64_t count, std::string_view noun);

// Formats each item as std::format() does, and puts `separator` between them.
template <std::ranges::input_range Items>
std::string Join(Items&& items, std::string_view separator) {
  std::string text;
  for (std::string_view gap; const auto& item : items) {
    std::format_to(std::back_inserter(text), "{}{}", std::exchange(gap, separator), item);
  }
  return text;
}

// Removes spaces, tabs and no-break spaces from both ends.
std::string_view Trimmed(std::string_view text);
std::string LowerCase(std::string_view text);
// Always returns at least one part, which is empty for an empty `text`.
std::vector<std::string_view> SplitAt(std::string_view text, char separator);

// Returns the decimal number that the whole of `text` spells, if it does and the number fits in T.
template <std::integral T = int64_t>
std::optional<T> ParseInteger(std::string_view text) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace pdconv
