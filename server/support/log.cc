#include "server/support/log.h"

#include <grpc/support/log.h>

#include <algorithm>
#include <array>
#include <boost/json/serialize.hpp>
#include <chrono>
#include <cstdio>
#include <format>
#include <utility>

#include "common/base/text.h"

namespace pdconv::server {
namespace {

constexpr std::array<std::string_view, 4> kLevelNames = {"debug", "info", "warning", "error"};
Level least_level = Level::kInfo;

std::string JsonValue(std::string_view text) {
  return boost::json::serialize(boost::json::string_view(Escape(text)));
}
std::string JsonValue(uint64_t number) { return std::to_string(number); }
std::string JsonValue(double number) { return std::format("{:.6f}", number); }

}  // namespace

void StartLog(const std::string& level) {
  least_level = static_cast<Level>(std::ranges::find(kLevelNames, level) - kLevelNames.begin());
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Log(Level::kWarning, "grpc", {{"message", entry->message}});
  });
}

void Log(Level level, std::string_view event, std::initializer_list<LogField> fields) {
  if (level < least_level) return;
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  std::string line = std::format(R"({{"time":"{:%FT%T}Z","level":"{}","event":{})", now,
                                 kLevelNames.at(std::to_underlying(level)), JsonValue(event));
  for (const auto& [name, value] : fields) {
    line += std::format(R"(,"{}":{})", name,
                        std::visit([](auto held) { return JsonValue(held); }, value));
  }
  // One call writes the whole line, so that lines from several threads do not mix. Unlike
  // std::print(), it does not throw when no one reads the log.
  std::fputs((line + "}\n").c_str(), stderr);
}

}  // namespace pdconv::server
