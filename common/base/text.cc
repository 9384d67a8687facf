#include "common/base/text.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <format>

#include "common/base/error.h"

namespace pdconv {
namespace {

namespace utf = boost::locale::utf;

// Decodes one character and advances past it. If the next byte starts no valid character, this
// advances past that byte alone and returns utf::illegal.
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
      escaped += std::format("\\x{:02x}", static_cast<unsigned char>(*start));
    }
  }
  return escaped;
}

std::string Quote(std::string_view text) { return "'" + Escape(text) + "'"; }

std::string ShellWord(std::string_view text) {
  // Of the shell's ways to quote, only $'...' turns \xNN back into a byte.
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
  return std::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

void CheckIsText(std::string_view bytes, std::string_view path) {
  if (IsUtf8(bytes) && !bytes.contains('\0')) return;
  Refuse("{} is not UTF-8 text; save it with the UTF-8 encoding", Quote(path));
}

std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string_view Trimmed(std::string_view text) {
  // The last is the no-break space, which comes with text pasted from a web page.
  static constexpr std::string_view kSpaces[] = {" ", "\t", "\xc2\xa0"};
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string LowerCase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::vector<std::string_view> SplitAt(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = text.find(separator); end != std::string_view::npos;
       end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

}  // namespace pdconv
