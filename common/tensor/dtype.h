#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace pdconv {

// The element types whose values pdconv understands. Packed and quantized types are not among them.
// A reader lists a tensor of such a type, but sets its Entry::problem.
enum class DType : uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kUInt16,
  kInt16,
  kUInt32,
  kInt32,
  kUInt64,
  kInt64,
  kFloat8E4M3Fn,
  kFloat8E4M3Fnuz,
  kFloat8E5M2,
  kFloat8E5M2Fnuz,
  kFloat8E8M0Fnu,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
  kComplex32,
  kComplex64,
  kComplex128,
};
inline constexpr int kDTypeCount = static_cast<int>(DType::kComplex128) + 1;

// Converts to and from PyTorch's name for a type, such as "float32" or "float8_e4m3fn".
std::string_view Name(DType dtype);
std::optional<DType> DTypeNamed(std::string_view name);

int64_t ElementBytes(DType dtype);

// Whether this is a real floating-point type of any width. Complex types are not.
constexpr bool IsFloating(DType dtype) {
  return dtype >= DType::kFloat8E4M3Fn && dtype <= DType::kFloat64;
}
inline bool IsFloat8(DType dtype) { return IsFloating(dtype) && ElementBytes(dtype) == 1; }
constexpr bool IsComplex(DType dtype) { return dtype >= DType::kComplex32; }

// Returns the type of a complex number's real and imaginary parts, or any other type unchanged.
DType ComponentType(DType dtype);

}  // namespace pdconv
