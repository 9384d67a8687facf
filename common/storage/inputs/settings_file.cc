#include "common/storage/inputs/settings_file.h"

#include <boost/algorithm/string/replace.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <format>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

constexpr std::string_view kNonFiniteNumbers[] = {"-Infinity", "Infinity", "NaN"};

std::string StandIn(std::string_view number) { return std::format("\"<the number {}>\"", number); }

// Makes Python's output valid JSON, by putting a string in place of each non-finite number.
std::string WithStandIns(std::string_view text) {
  std::string json;
  for (bool in_string = false; !text.empty();) {
    const auto* number = std::ranges::find_if(
        kNonFiniteNumbers, [&](auto word) { return !in_string && text.starts_with(word); });
    if (number != std::end(kNonFiniteNumbers)) {
      json += StandIn(*number);
      text.remove_prefix(number->size());
      continue;
    }
    if (text.front() == '"') in_string = !in_string;
    const std::string_view next = text.substr(0, text.front() == '\\' ? 2 : 1);
    json += next;
    text.remove_prefix(next.size());
  }
  return json;
}

}  // namespace

bool HasSettings(std::string_view folder, std::string_view name, const Inputs& inputs) {
  return !folder.empty() && inputs.files().Status(JoinPath(folder, name));
}

boost::json::value ReadSettings(std::string_view folder, std::string_view name, Inputs& inputs) {
  if (!HasSettings(folder, name, inputs)) return nullptr;
  const std::string path = JoinPath(folder, name);
  const std::string text = inputs.ReadWhole(path, kMaxSettingsBytes);
  CheckIsText(text, path);
  boost::json::error_code error;
  boost::json::value settings = boost::json::parse(WithStandIns(WithoutByteOrderMark(text)), error,
                                                   {}, {.max_depth = kMaxDepth});
  if (!settings.is_object()) {
    Refuse("{} is not a JSON object{}; mend it or fetch it again", Quote(path),
           error ? " (" + error.message() + ")" : "");
  }
  return settings;
}

std::string SerializeSetting(const boost::json::value& value) {
  std::string text = boost::json::serialize(value);
  for (const std::string_view number : kNonFiniteNumbers) {
    boost::replace_all(text, StandIn(number), number);
  }
  return text;
}

}  // namespace pdconv
