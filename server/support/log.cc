#include "server/support/log.h"

#include <grpc/support/log.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <array>
#include <boost/json/serialize.hpp>

#include "common/base/text.h"

namespace pdconv::server {
namespace {

std::string JsonValue(std::string_view text) {
  return boost::json::serialize(boost::json::string_view(Escape(text)));
}
std::string JsonValue(uint64_t number) { return std::to_string(number); }
std::string JsonValue(double number) { return fmt::format("{:.6f}", number); }

}  // namespace

void StartLog(const std::string& level) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("pdconvd"));
  spdlog::set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})",
                      spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(level));
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Log(Level::kWarning, "grpc", {{"message", entry->message}});
  });
}

void Log(Level level, std::string_view event, std::initializer_list<LogField> fields) {
  constexpr std::array kLevels = {spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                  spdlog::level::err};
  const auto severity = kLevels.at(static_cast<size_t>(level));
  if (!spdlog::should_log(severity)) return;
  std::string line = R"("event":)" + JsonValue(event);
  for (const auto& [name, value] : fields) {
    line += fmt::format(R"(,"{}":{})", name,
                        std::visit([](auto held) { return JsonValue(held); }, value));
  }
  spdlog::log(severity, line);
}

}  // namespace pdconv::server
