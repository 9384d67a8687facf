#include "common/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/utf.hpp>

namespace pdconv {
namespace {

namespace utf = boost::locale::utf;

// Advances over one character, or over one byte that starts none and gives utf::illegal.
utf::code_point NextCharacter(const char*& position, const char* end) {
  const char* start = position;
  const utf::code_point character = utf::utf_traits<char>::decode(position, end);
  if (character != utf::illegal && character != utf::incomplete) return character;
  position = start + 1;
  return utf::illegal;
}

bool IsPrintable(utf::code_point character) {
  const bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
  const bool reorders =
      (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
  return character != utf::illegal && !control && !reorders;
}

}  // namespace

bool IsUtf8(std::string_view text) {
  for (const char* position = text.begin(); position != text.end();) {
    if (NextCharacter(position, text.end()) == utf::illegal) return false;
  }
  return true;
}

std::string Escape(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size());
  for (const char* position = text.begin(); position != text.end();) {
    const char* start = position;
    if (IsPrintable(NextCharacter(position, text.end()))) {
      escaped.append(start, position);
      continue;
    }
    for (; start != position; ++start) {
      escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
    }
  }
  return escaped;
}

std::string Quote(std::string_view text) { return "'" + Escape(text) + "'"; }

std::string ShellWord(std::string_view text) {
  // Only $'...' turns \xNN back into the byte.
  const bool has_escapes = Escape(text) != text;
  std::string body;
  for (const char byte : text) {
    if (byte == '\'') {
      body += has_escapes ? "\\'" : "'\\''";
    } else {
      body.append(byte == '\\' && has_escapes ? 2 : 1, byte);
    }
  }
  return (has_escapes ? "$" : "") + Quote(body);
}

std::string Count(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace pdconv
