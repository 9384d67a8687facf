#include "common/tensor/dtype.h"

#include <algorithm>
#include <array>
#include <utility>

namespace pdconv {
namespace {

struct DTypeInfo {
  std::string_view name;
  int64_t bytes;
};

// In the order of the enum.
constexpr std::array<DTypeInfo, kDTypeCount> kDTypeInfo = {{
    {"bool", 1},
    {"uint8", 1},
    {"int8", 1},
    {"uint16", 2},
    {"int16", 2},
    {"uint32", 4},
    {"int32", 4},
    {"uint64", 8},
    {"int64", 8},
    {"float8_e4m3fn", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e5m2", 1},
    {"float8_e5m2fnuz", 1},
    {"float8_e8m0fnu", 1},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
    {"complex32", 4},
    {"complex64", 8},
    {"complex128", 16},
}};

}  // namespace

std::string_view Name(DType dtype) { return kDTypeInfo[std::to_underlying(dtype)].name; }

std::optional<DType> DTypeNamed(std::string_view name) {
  const auto* found = std::ranges::find(kDTypeInfo, name, &DTypeInfo::name);
  if (found == kDTypeInfo.end()) return std::nullopt;
  return static_cast<DType>(found - kDTypeInfo.begin());
}

int64_t ElementBytes(DType dtype) { return kDTypeInfo[std::to_underlying(dtype)].bytes; }

DType ComponentType(DType dtype) {
  switch (dtype) {
    case DType::kComplex32:
      return DType::kFloat16;
    case DType::kComplex64:
      return DType::kFloat32;
    case DType::kComplex128:
      return DType::kFloat64;
    default:
      return dtype;
  }
}

}  // namespace pdconv
