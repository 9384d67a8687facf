#include "client/terminal/output.h"

#include <cerrno>
#include <cstdio>
#include <format>

#include "common/base/error.h"
#include "common/base/text.h"

namespace pdconv::client {

void Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) {
    FailSystem(errno, "write", "stdout");
  }
}

void FlushResults() {
  if (std::fflush(stdout) != 0) FailSystem(errno, "write", "stdout");
}

void Say(std::string_view message) {
  std::fputs(std::format("pdconv: {}\n", EscapeLines(message)).c_str(), stderr);
}

std::string EscapeLines(std::string_view text) {
  std::string escaped;
  for (size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    escaped += Escape(text.substr(0, end)) + '\n';
    text.remove_prefix(end + 1);
  }
  return escaped + Escape(text);
}

}  // namespace pdconv::client
