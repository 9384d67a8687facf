// The daemon's log: one JSON object a line, on stderr. Any thread may call.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

namespace pdconv::server {

enum class Level { kDebug, kInfo, kWarning, kError };

struct LogField {
  std::string_view name;
  std::variant<std::string_view, uint64_t, double> value;
};

// `level` is debug, info, warning or error. gRPC's own messages join the log.
void StartLog(const std::string& level);

void Log(Level level, std::string_view event, std::initializer_list<LogField> fields = {});

}  // namespace pdconv::server
