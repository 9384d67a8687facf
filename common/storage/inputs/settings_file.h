// The JSON files beside a model's weights, such as config.json, as Python writes them.
#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>

#include "common/base/sizes.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv {

inline constexpr uint64_t kMaxSettingsBytes = 16 * kMiB;
inline constexpr std::string_view kModelConfig = "config.json";

// `folder` may be empty, for an input that has none.
bool HasSettings(std::string_view folder, std::string_view name, const Inputs& inputs);

// An object, or null if there is no such file. Python's Infinity and NaN, which JSON lacks, become
// strings that SerializeSetting() turns back.
boost::json::value ReadSettings(std::string_view folder, std::string_view name, Inputs& inputs);

std::string SerializeSetting(const boost::json::value& value);

}  // namespace pdconv
