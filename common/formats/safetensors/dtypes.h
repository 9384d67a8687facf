#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "common/tensor/dtype.h"

namespace pdconv::safetensors {

struct LabelledType {
  std::string_view label;
  DType dtype;
};

inline constexpr auto kLabelledTypes = std::to_array<LabelledType>({
    {"F32", DType::kFloat32},
    {"BF16", DType::kBFloat16},
    {"F16", DType::kFloat16},
    {"F64", DType::kFloat64},
    {"BOOL", DType::kBool},
    {"U8", DType::kUInt8},
    {"I8", DType::kInt8},
    {"U16", DType::kUInt16},
    {"I16", DType::kInt16},
    {"U32", DType::kUInt32},
    {"I32", DType::kInt32},
    {"U64", DType::kUInt64},
    {"I64", DType::kInt64},
    {"F8_E4M3", DType::kFloat8E4M3Fn},
    {"F8_E4M3FNUZ", DType::kFloat8E4M3Fnuz},
    {"F8_E5M2", DType::kFloat8E5M2},
    {"F8_E5M2FNUZ", DType::kFloat8E5M2Fnuz},
    {"F8_E8M0", DType::kFloat8E8M0Fnu},
    {"C64", DType::kComplex64},
});

// Returns a type's name in a header. It is empty for complex32 and complex128, which have none.
inline std::string_view Label(DType dtype) {
  const auto* found = std::ranges::find(kLabelledTypes, dtype, &LabelledType::dtype);
  return found == kLabelledTypes.end() ? std::string_view() : found->label;
}

inline std::optional<DType> DTypeLabelled(std::string_view label) {
  const auto* found = std::ranges::find(kLabelledTypes, label, &LabelledType::label);
  return found == kLabelledTypes.end() ? std::nullopt : std::optional(found->dtype);
}

}  // namespace pdconv::safetensors
