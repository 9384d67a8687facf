// Builds the bytes of small safetensors files, valid or not.
#pragma once

#include <cstdint>
#include <format>
#include <string>
#include <string_view>

namespace pdconv::testing::reading {

inline std::string SafetensorsFile(const std::string& json, size_t data_bytes) {
  const uint64_t length = json.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + json +
         std::string(data_bytes, '\1');
}

inline std::string HeaderEntry(std::string_view name, std::string_view dtype,
                               std::string_view shape, std::string_view offsets) {
  return std::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, dtype,
                     shape, offsets);
}

inline std::string FileWithOneTensor(std::string_view name, std::string_view metadata = "",
                                     std::string_view dtype = "F16") {
  return SafetensorsFile(std::format(R"({{"__metadata__":{{{}}},{}}})", metadata,
                                     HeaderEntry(name, dtype, "2", "0,4")),
                         4);
}

inline constexpr std::string_view kPdconvMetadata = R"("producer":"pdconv","format":"np")";

}  // namespace pdconv::testing::reading
