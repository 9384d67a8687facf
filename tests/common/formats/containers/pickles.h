// Builds pickles opcode by opcode, for the tests of what no writer would produce.
#pragma once

#include <format>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "tests/common/formats/reading.h"

namespace pdconv::testing::reading {

inline std::string PickledText(std::string_view text) { return std::format("V{}\n", text); }

// Returns the opcodes for a tensor that views the file's only storage, which holds 0 to 5.
inline std::string PickledTensor(std::string_view sizes = "K\2K\3",
                                 std::string_view strides = "K\3K\1",
                                 std::string_view offset = "I0\n", std::string_view part = "N") {
  return std::format(
      "ctorch._utils\n_rebuild_tensor\n((Vstorage\nctorch\nFloatStorage\nV0\nVcpu\nK\6{}tQ{}({}t({}"
      "ttR",
      part, offset, sizes, strides);
}

inline std::string PickledVector() { return PickledTensor("K\6", "K\1"); }

inline std::string PickledScalar() { return PickledTensor("", ""); }

inline std::string PickledDict(std::initializer_list<std::pair<std::string, std::string>> pairs) {
  std::string dict = "(";
  for (const auto& [key, value] : pairs) dict += PickledText(key) + value;
  return dict + "d";
}

// Wraps the opcodes of `object` in a file of PyTorch's old stream format, and reads that.
inline Checkpoint ReadPickled(const std::string& object, const ReadOptions& options = {}) {
  using std::string_literals::operator""s;
  return ReadBytesAsFile("L119547037146038801333356L\n.I1001\n.}." + object + ".(V0\nl." +
                             "\6\0\0\0\0\0\0\0"s + BytesOf(Counting({6})),
                         options);
}

}  // namespace pdconv::testing::reading
