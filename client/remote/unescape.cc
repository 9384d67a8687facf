#include "client/remote/unescape.h"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <charconv>
#include <cstdint>
#include <optional>

namespace pdconv::client {
namespace {

// Consumes `prefix` and then `digits` hexadecimal digits, if `text` starts with them.
std::optional<uint32_t> TakeNumber(std::string_view& text, std::string_view prefix, size_t digits) {
  if (!text.starts_with(prefix) || text.size() < prefix.size() + digits) return std::nullopt;
  const std::string_view spelled = text.substr(prefix.size(), digits);
  uint32_t number = 0;
  if (std::from_chars(spelled.begin(), spelled.end(), number, 16).ptr != spelled.end()) {
    return std::nullopt;
  }
  text.remove_prefix(prefix.size() + digits);
  return number;
}

// Consumes the characters at the start of `text` that are given by number, and returns their UTF-8.
std::optional<std::string> TakeNumberedCharacters(std::string_view& text) {
  using boost::locale::conv::utf_to_utf;
  std::u16string units;
  while (const auto unit = TakeNumber(text, "\\u", 4)) units += static_cast<char16_t>(*unit);
  if (!units.empty()) return utf_to_utf<char>(units);
  return TakeNumber(text, "\\x", 2)
      .or_else([&] { return TakeNumber(text, "\\U", 8); })
      .transform([](char32_t character) { return utf_to_utf<char>(&character, &character + 1); });
}

bool TakeLineBreak(std::string_view& text) {
  if (!text.starts_with('\n') && !text.starts_with("\r\n")) return false;
  text.remove_prefix(std::min(text.find_first_not_of(" \t", text.find('\n') + 1), text.size()));
  return true;
}

}  // namespace

std::string Unescaped(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    if (const auto characters = TakeNumberedCharacters(text)) {
      plain += *characters;
    } else if (TakeLineBreak(text)) {
      plain += ' ';
    } else {
      const bool is_escaped = text.size() > 1 && (text.starts_with('\\') || text.starts_with("''"));
      if (is_escaped) text.remove_prefix(1);
      if (is_escaped && TakeLineBreak(text)) continue;
      plain += text.front();
      text.remove_prefix(1);
    }
  }
  return plain;
}

}  // namespace pdconv::client
