// Helpers with which writers build the literal bytes of an output's segments.
#pragma once

#include <bit>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "common/base/sizes.h"
#include "common/tensor/output.h"

namespace pdconv {

// Appends a little-endian number.
template <typename T>
  requires std::is_arithmetic_v<T>
void AppendNumber(std::string& bytes, std::type_identity_t<T> value) {
  static_assert(std::endian::native == std::endian::little);
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Appends to a text that may grow very long, such as a header. The text is spread over segments of
// 64 KiB, so that growing it never copies all of it.
inline void AppendText(std::vector<Segment>& segments, std::string_view text) {
  constexpr size_t kPieceBytes = 64 * kKiB;
  if (segments.empty() || segments.back().literal.size() + text.size() > kPieceBytes) {
    const bool is_long = !segments.empty();
    segments.emplace_back().literal.reserve(is_long ? kPieceBytes : 0);
  }
  segments.back().literal += text;
}

}  // namespace pdconv
