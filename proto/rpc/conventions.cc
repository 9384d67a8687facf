#include "proto/rpc/conventions.h"

#include <arpa/inet.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <vector>

#include "common/base/error.h"
#include "common/base/text.h"

namespace pdconv::rpc {
namespace {

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

std::string NormalPath(std::string_view path) {
  std::vector<std::string_view> parts = SplitAt(path, '/');
  std::erase_if(parts, [](std::string_view part) { return part.empty() || part == "."; });
  if (path.starts_with('/')) return "/" + Join(parts, "/");
  return parts.empty() ? "." : Join(parts, "/");
}

std::string DefaultStateFolder() {
  if (const auto state = Environment("XDG_STATE_HOME"); !state.empty()) return state + "/pdconv";
  if (const auto home = Environment("HOME"); !home.empty()) return home + "/.local/state/pdconv";
  Fail(ErrorKind::kUsage, "HOME is not set, so name the daemon's address and state folder");
}

std::string DefaultAddress() {
  const std::string runtime = Environment("XDG_RUNTIME_DIR");
  return "unix:" + (runtime.empty() ? DefaultStateFolder() : runtime) + "/pdconvd.sock";
}

bool IsHostAndPort(std::string_view address) {
  const size_t colon = address.rfind(':');
  if (colon == 0 || colon == std::string_view::npos) return false;
  const std::string_view port = address.substr(colon + 1);
  return !address.contains('/') && port.find_first_not_of("0123456789") == std::string_view::npos &&
         ParseInteger(port).value_or(INT64_MAX) <= UINT16_MAX;
}

bool IsLocalAddress(std::string_view address) {
  if (address.starts_with("unix:")) return true;
  const std::string host(address.substr(0, address.rfind(':')));
  in_addr ip{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &ip) == 1 && ntohl(ip.s_addr) >> 24 == IN_LOOPBACKNET);
}

std::string ReadCredential(const std::string& path) {
  const std::ifstream file(path);
  if (!file) FailSystem(errno, "read", path);
  std::ostringstream text;
  text << file.rdbuf();
  return text.str();
}

std::string LoadToken(const std::string& token_file) {
  std::string token = token_file.empty() ? Environment("PDCONV_TOKEN") : ReadCredential(token_file);
  if (token_file.empty() && token.empty()) return token;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (token.starts_with(kByteOrderMark)) token.erase(0, kByteOrderMark.size());
  boost::trim(token);
  if (token.empty() || !std::ranges::all_of(token, [](char c) { return c >= ' ' && c <= '~'; })) {
    Fail(ErrorKind::kUsage,
         "the token in {} must be one line of printable ASCII; make one with: openssl rand -hex 32",
         token_file.empty() ? "PDCONV_TOKEN" : Quote(token_file));
  }
  return token;
}

}  // namespace pdconv::rpc
