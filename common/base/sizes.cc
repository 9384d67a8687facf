#include "common/base/sizes.h"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <format>

#include "common/base/error.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

// Returns the number of bytes in `unit`, which is in lower case, or 0 if there is no such unit.
double UnitBytes(std::string_view unit) {
  if (unit.empty() || unit == "b") return 1;
  const size_t index = std::string_view("kmgt").find(unit.front());
  if (index == std::string_view::npos) return 0;
  unit.remove_prefix(1);
  const auto power = static_cast<double>(index + 1);
  if (unit == "b") return std::pow(1000.0, power);
  return unit.empty() || unit == "i" || unit == "ib" ? std::pow(1024.0, power) : 0;
}

}  // namespace

uint64_t ParseSize(std::string_view text) {
  double number = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), number);
  std::string unit;
  for (const char letter : std::string_view(parsed.ptr, text.end())) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  const double bytes = std::round(number * UnitBytes(unit));
  const bool in_range = bytes >= 1 && bytes < 0x1p62;
  if (parsed.ec != std::errc() || !in_range) {
    Fail(ErrorKind::kUsage, "{} is not a size; write one like 256MiB or 1.5GB", Quote(text));
  }
  return static_cast<uint64_t>(bytes);
}

std::string FormatSize(uint64_t bytes) {
  if (bytes < kKiB) return std::format("{} B", bytes);
  static constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / kKiB;
  size_t unit = 0;
  for (; value >= 1023.95; ++unit) value /= kKiB;
  return std::format("{:.{}f} {}", value, value == std::floor(value) ? 0 : 1, kUnits[unit]);
}

}  // namespace pdconv
