// Reads the JSON files beside a model's weights, such as config.json, as Python writes them.
#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>

#include "common/base/sizes.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

inline constexpr uint64_t kMaxSettingsBytes = 16 * kMiB;
inline constexpr std::string_view kModelConfig = "config.json";

// Whether `folder` holds the file `name`. `folder` is empty for an input that has no folder.
bool HasSettings(std::string_view folder, std::string_view name, const Inputs& inputs);

// Returns the file's JSON object, or null if there is no such file. Python writes Infinity and NaN,
// which JSON lacks. They become special strings, which SerializeSetting() turns back.
boost::json::value ReadSettings(std::string_view folder, std::string_view name, Inputs& inputs);

std::string SerializeSetting(const boost::json::value& value);

}  // namespace pdconv
