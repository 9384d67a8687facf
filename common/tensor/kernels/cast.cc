// Floating types narrower than float32 are cast to and from other types by way of float32, which
// holds their values exactly. All other real types are cast as C++'s own types.
#include "common/tensor/kernels/cast.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "common/base/error.h"
#include "common/tensor/kernels/cast_kernel.h"

namespace pdconv {
namespace {

template <typename T>
T LoadElement(const std::byte* in, int64_t index) {
  if constexpr (std::is_same_v<T, bool>) return in[index] != std::byte{0};
  T value;
  std::memcpy(&value, in + index * sizeof value, sizeof value);
  return value;
}

template <typename T>
void StoreElement(std::byte* out, int64_t index, T value) {
  std::memcpy(out + index * sizeof value, &value, sizeof value);
}

template <typename Visit>
void WithNativeType(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::kBool:
      return visit(bool{});
    case DType::kUInt8:
      return visit(uint8_t{});
    case DType::kInt8:
      return visit(int8_t{});
    case DType::kUInt16:
      return visit(uint16_t{});
    case DType::kInt16:
      return visit(int16_t{});
    case DType::kUInt32:
      return visit(uint32_t{});
    case DType::kInt32:
      return visit(int32_t{});
    case DType::kUInt64:
      return visit(uint64_t{});
    case DType::kInt64:
      return visit(int64_t{});
    case DType::kFloat32:
      return visit(float{});
    case DType::kFloat64:
      return visit(double{});
    case DType::kFloat8E4M3Fn:
    case DType::kFloat8E4M3Fnuz:
    case DType::kFloat8E5M2:
    case DType::kFloat8E5M2Fnuz:
    case DType::kFloat8E8M0Fnu:
    case DType::kFloat16:
    case DType::kBFloat16:
    case DType::kComplex32:
    case DType::kComplex64:
    case DType::kComplex128:
      break;
  }
  Fail(ErrorKind::kInternal, "internal error: {} is not a C++ arithmetic type", Name(dtype));
}

bool IsNarrowFloat(DType dtype) { return IsFloating(dtype) && ElementBytes(dtype) < 4; }

float DecodeFloat8(DType dtype, int bits) {
  constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
  if (dtype == DType::kFloat8E8M0Fnu) return bits == 0xff ? kNaN : std::ldexp(1.0F, bits - 127);

  const bool one_zero = dtype == DType::kFloat8E4M3Fnuz || dtype == DType::kFloat8E5M2Fnuz;
  const int mantissa_bits = dtype == DType::kFloat8E5M2 || dtype == DType::kFloat8E5M2Fnuz ? 2 : 3;
  const int bias = (1 << (6 - mantissa_bits)) - (one_zero ? 0 : 1);
  const int magnitude = bits & 0x7f;
  const float sign = bits == magnitude ? 1.0F : -1.0F;
  if (one_zero && bits == 0x80) return kNaN;
  if (dtype == DType::kFloat8E4M3Fn && magnitude == 0x7f) return kNaN;
  if (dtype == DType::kFloat8E5M2 && magnitude >= 0x7c) {
    return magnitude == 0x7c ? sign * std::numeric_limits<float>::infinity() : kNaN;
  }
  const int exponent = magnitude >> mantissa_bits;
  const int mantissa = magnitude % (1 << mantissa_bits) + (exponent > 0 ? 1 << mantissa_bits : 0);
  return sign *
         std::ldexp(static_cast<float>(mantissa), std::max(exponent, 1) - bias - mantissa_bits);
}

void WidenNarrowFloats(DType from, const std::byte* in, std::byte* out, int64_t count) {
  if (ElementBytes(from) == 2) return WidenToFloat32(from, in, out, count);
  static const auto tables = [] {
    std::array<std::array<float, 256>, kDTypeCount> values{};
    for (int type = 0; type < kDTypeCount; ++type) {
      const auto dtype = static_cast<DType>(type);
      if (!IsFloat8(dtype)) continue;
      for (int bits = 0; bits < 256; ++bits) values[type][bits] = DecodeFloat8(dtype, bits);
    }
    return values;
  }();
  const auto& table = tables[std::to_underlying(from)];
  for (int64_t i = 0; i < count; ++i) StoreElement(out, i, table[LoadElement<uint8_t>(in, i)]);
}

// This type holds every value of every real dtype exactly.
using Exact = long double;

// Rounds toward zero, and sets the last bit if the result is inexact. Rounding that result again to
// a narrower type then gives the same bits as rounding the original value directly.
template <typename From>
float RoundToOdd(From value) {
  using Wide = std::conditional_t<std::is_floating_point_v<From>, double, Exact>;
  const auto exact = static_cast<Wide>(value);
  const auto nearest = static_cast<float>(exact);
  if (nearest == exact || std::isnan(nearest)) return nearest;
  const uint32_t overshoot = std::abs(static_cast<Wide>(nearest)) > std::abs(exact) ? 1 : 0;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(nearest) - overshoot) | 1);
}

// Returns false if a value does not fit an integer type exactly, or would become infinite.
template <typename From, typename To>
bool CastNative(const std::byte* in, std::byte* out, int64_t count) {
  bool fits = true;
  for (int64_t i = 0; i < count; ++i) {
    const From value = LoadElement<From>(in, i);
    if constexpr (std::is_integral_v<To>) {
      const auto exact = static_cast<Exact>(value);
      const bool in_range =
          exact >= std::numeric_limits<To>::min() && exact <= std::numeric_limits<To>::max();
      if (!in_range || static_cast<Exact>(static_cast<To>(value)) != exact) return false;
    } else if constexpr (std::is_same_v<From, double>) {
      fits &= std::isinf(value) || !std::isinf(static_cast<To>(value));
    }
    StoreElement(out, i, static_cast<To>(value));
  }
  return fits;
}

bool TryCast(DType from, DType to, const std::byte* in, std::byte* out, int64_t count);

bool CastThroughFloat32(DType from, DType to, const std::byte* in, std::byte* out, int64_t count) {
  constexpr int64_t kChunk = 2048;
  std::array<std::byte, kChunk * sizeof(float)> singles;
  for (int64_t done = 0; done < count; done += kChunk) {
    const int64_t size = std::min(kChunk, count - done);
    const std::byte* next = in + done * ElementBytes(from);
    if (IsNarrowFloat(from)) {
      WidenNarrowFloats(from, next, singles.data(), size);
    } else {
      WithNativeType(from, [&]<typename From>(From) {
        for (int64_t i = 0; i < size; ++i) {
          StoreElement(singles.data(), i, RoundToOdd(LoadElement<From>(next, i)));
        }
      });
    }
    if (!TryCast(DType::kFloat32, to, singles.data(), out + done * ElementBytes(to), size)) {
      return false;
    }
  }
  return true;
}

bool TryCast(DType from, DType to, const std::byte* in, std::byte* out, int64_t count) {
  if (from == DType::kFloat32 && IsNarrowFloat(to)) return NarrowFromFloat32(to, in, out, count);
  if (IsNarrowFloat(from) && to == DType::kFloat32) {
    WidenNarrowFloats(from, in, out, count);
    return true;
  }
  if (IsNarrowFloat(from) || IsNarrowFloat(to)) return CastThroughFloat32(from, to, in, out, count);
  bool fits = false;
  WithNativeType(from, [&]<typename From>(From) {
    WithNativeType(to, [&]<typename To>(To) { fits = CastNative<From, To>(in, out, count); });
  });
  return fits;
}

}  // namespace

void CastElements(DType from, DType to, const std::byte* in, std::byte* out, int64_t count) {
  if (TryCast(from, to, in, out, count)) return;
  // Find the first value that does not fit, to show it in the error.
  while (TryCast(from, to, in, out, 1)) in += ElementBytes(from);
  double value = 0;
  TryCast(from, DType::kFloat64, in, reinterpret_cast<std::byte*>(&value), 1);
  Refuse("the {} value {} {} {}; choose a dtype or format that holds it, or drop the tensor",
         Name(from), value, IsFloating(to) ? "would become infinite as" : "does not fit", Name(to));
}

}  // namespace pdconv
