#include "common/job/verify/scalars.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <format>
#include <limits>
#include <mutex>
#include <utility>
#include <vector>

namespace pdconv::verify {
namespace {

// Describes a floating type of 8 or 16 bits, so that its values can be worked out from its bits.
struct SmallFloat {
  enum class Specials { kIeee, kTopIsNaN, kMinusZeroIsNaN };

  int exponent_bits;
  int fraction_bits;
  int bias;
  Specials specials = Specials::kIeee;

  float ValueOf(int bits) const {
    const int sign_bit = 1 << (exponent_bits + fraction_bits);
    const int exponent = bits % sign_bit >> fraction_bits;
    const int fraction = bits % (1 << fraction_bits);
    const float sign = bits >= sign_bit ? -1 : 1;
    if (specials == Specials::kMinusZeroIsNaN && bits == sign_bit) return NAN;
    if (specials == Specials::kTopIsNaN && bits % sign_bit == sign_bit - 1) return NAN;
    if (specials == Specials::kIeee && exponent == (1 << exponent_bits) - 1) {
      return fraction == 0 ? sign * INFINITY : NAN;
    }
    const float part = std::ldexp(static_cast<float>(fraction), -fraction_bits);
    // A type without a fraction has no zero either.
    if (exponent == 0 && fraction_bits != 0) return sign * std::ldexp(part, 1 - bias);
    return sign * std::ldexp(1 + part, exponent - bias);
  }
};

SmallFloat SmallFloatOf(DType dtype) {
  using enum SmallFloat::Specials;
  if (dtype == DType::kFloat8E4M3Fn) return {4, 3, 7, kTopIsNaN};
  if (dtype == DType::kFloat8E4M3Fnuz) return {4, 3, 8, kMinusZeroIsNaN};
  if (dtype == DType::kFloat8E5M2) return {5, 2, 15};
  if (dtype == DType::kFloat8E5M2Fnuz) return {5, 2, 16, kMinusZeroIsNaN};
  if (dtype == DType::kFloat8E8M0Fnu) return {8, 0, 127, kTopIsNaN};
  return dtype == DType::kFloat16 ? SmallFloat{5, 10, 15} : SmallFloat{8, 7, 127};
}

// Every value of a small floating type, by its bits.
const float* ValuesOf(DType dtype) {
  static std::array<std::vector<float>, kDTypeCount> tables;
  static std::array<std::once_flag, kDTypeCount> filled;
  const auto index = std::to_underlying(dtype);
  std::call_once(filled[index], [&] {
    for (int bits = 0; bits < 1 << (8 * ElementBytes(dtype)); ++bits) {
      tables[index].push_back(SmallFloatOf(dtype).ValueOf(bits));
    }
  });
  return tables[index].data();
}

// The nearest 16-bit float, with ties to even.
template <int kFractionBits>
uint16_t Nearest16(double value) {
  constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  constexpr int kDropped = 52 - kFractionBits;
  constexpr uint64_t kInfinity = uint64_t{2 * kBias + 1} << kFractionBits;
  constexpr uint64_t kBiasChange = uint64_t{1023 - kBias} << 52;
  // Adding this number leaves a count of the smallest subnormal in a double's last bits.
  constexpr uint64_t kRounder = kBiasChange + (uint64_t{kDropped + 1} << 52);
  const uint64_t sign = std::bit_cast<uint64_t>(value) >> 63 << 15;
  const auto magnitude = std::bit_cast<uint64_t>(std::abs(value));
  if (std::isnan(value)) return 0x7fff;
  if (magnitude < kBiasChange + (uint64_t{1} << 52)) {
    const double sum = std::abs(value) + std::bit_cast<double>(kRounder);
    return sign | (std::bit_cast<uint64_t>(sum) - kRounder);
  }
  const uint64_t half = (uint64_t{1} << (kDropped - 1)) - 1 + (magnitude >> kDropped & 1);
  return sign | std::min((magnitude - kBiasChange + half) >> kDropped, kInfinity);
}

// Rounding twice can give another result than rounding once. So the step to double rounds an
// inexact value to an odd one, which can never turn it into a tie for the step to 16 bits.
template <int kFractionBits>
uint16_t Nearest16(long double value) {
  auto near = static_cast<double>(value);
  if (near != value && std::bit_cast<uint64_t>(near) % 2 == 0) near = std::nexttoward(near, value);
  return Nearest16<kFractionBits>(near);
}

// Calls `visit` with a value of the C++ type for `dtype`, or returns false if there is none.
template <typename Visit>
bool VisitNative(DType dtype, const Visit& visit) {
  const auto offer = [&](DType candidate, auto value) {
    if (dtype == candidate) visit(value);
    return dtype == candidate;
  };
  return offer(DType::kFloat32, float{}) || offer(DType::kFloat64, double{}) ||
         offer(DType::kUInt8, uint8_t{}) || offer(DType::kInt8, int8_t{}) ||
         offer(DType::kUInt16, uint16_t{}) || offer(DType::kInt16, int16_t{}) ||
         offer(DType::kUInt32, uint32_t{}) || offer(DType::kInt32, int32_t{}) ||
         offer(DType::kUInt64, uint64_t{}) || offer(DType::kInt64, int64_t{});
}

template <typename Stored, typename Wide, typename Widen>
void LoadEach(const std::byte* in, Wide* values, int64_t count, const Widen& widen) {
  for (int64_t i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(&stored, in + i * sizeof stored, sizeof stored);
    values[i] = static_cast<Wide>(widen(stored));
  }
}

template <typename Wide>
void LoadValues(DType dtype, const std::byte* in, Wide* values, int64_t count) {
  if (VisitNative(dtype, [&]<typename T>(T) { LoadEach<T>(in, values, count, std::identity()); })) {
    return;
  }
  if (dtype == DType::kBool) {
    return LoadEach<uint8_t>(in, values, count, [](uint8_t byte) { return byte != 0; });
  }
  const auto look_up = [table = ValuesOf(dtype)](size_t bits) { return table[bits]; };
  if (ElementBytes(dtype) == 1) return LoadEach<uint8_t>(in, values, count, look_up);
  LoadEach<uint16_t>(in, values, count, look_up);
}

template <typename Wide>
void StoreValues(DType dtype, const Wide* values, std::byte* out, int64_t count) {
  const auto store = [=](const auto& narrow) {
    for (int64_t i = 0; i < count; ++i) {
      const auto stored = narrow(values[i]);
      std::memcpy(out + i * sizeof stored, &stored, sizeof stored);
    }
  };
  if (dtype == DType::kFloat16) return store([](Wide value) { return Nearest16<10>(value); });
  if (dtype == DType::kBFloat16) return store([](Wide value) { return Nearest16<7>(value); });
  if (dtype == DType::kBool) return store([](Wide value) { return value != 0; });
  VisitNative(dtype, [&]<typename T>(T) {
    store([](Wide value) {
      using Limits = std::numeric_limits<T>;
      if constexpr (Limits::is_integer) {
        const long double exact = value;
        if (!(exact >= Limits::min() && exact <= Limits::max())) return T{};
      }
      return static_cast<T>(value);
    });
  });
}

// `Wide` holds every value of `from` exactly.
template <typename Wide>
void CastThrough(DType from, DType to, const std::byte* in, std::byte* out, int64_t count) {
  std::array<Wide, 512> values;
  for (int64_t done = 0; done < count; done += std::ssize(values)) {
    const int64_t size = std::min(std::ssize(values), count - done);
    LoadValues(from, in + done * ElementBytes(from), values.data(), size);
    StoreValues(to, values.data(), out + done * ElementBytes(to), size);
  }
}

// This is the commonest cast, so it skips the step through double. A bfloat16 is the top half of a
// float32, rounded.
void CastToBFloat16(const std::byte* in, std::byte* out, int64_t count) {
  // The compiler turns a loop of a fixed length into vector code.
  std::array<int32_t, 256> wide{};
  std::array<uint16_t, 256> narrow;
  for (int64_t done = 0; done < count; done += std::ssize(wide)) {
    const int64_t size = std::min(std::ssize(wide), count - done);
    std::memcpy(wide.data(), in + 4 * done, 4 * size);
    for (size_t i = 0; i < wide.size(); ++i) {
      const uint32_t bits = (wide[i] & INT32_MAX) > 0x7f800000 ? 0x7fc00000 : wide[i];
      narrow[i] = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
    std::memcpy(out + 2 * done, narrow.data(), 2 * size);
  }
}

// Changes one little-endian number in place.
void ChangeNumber(ElementOp::Kind kind, DType dtype, bool is_imaginary, std::byte* number) {
  const int64_t unit = ElementBytes(dtype);
  if (kind == ElementOp::Kind::kSwapBytes) return std::reverse(number, number + unit);
  if (kind == ElementOp::Kind::kConjugate && !is_imaginary) return;
  if (IsFloating(dtype)) {
    number[unit - 1] ^= std::byte{0x80};
    return;
  }
  uint64_t bits = 0;
  std::memcpy(&bits, number, unit);
  bits = ~bits + 1;
  std::memcpy(number, &bits, unit);
}

long double ValueAt(DType dtype, const std::byte* number) {
  long double value = 0;
  LoadValues(dtype, number, &value, 1);
  return value;
}

}  // namespace

void ApplyScalar(const ElementOp& op, const std::byte* in, std::byte* out, int64_t count) {
  const DType from = ComponentType(op.from);
  const int64_t numbers = IsComplex(op.from) ? 2 * count : count;
  if (op.kind == ElementOp::Kind::kCast) {
    if (op.from == DType::kFloat32 && op.to == DType::kBFloat16)
      return CastToBFloat16(in, out, count);
    const bool is_long = from == DType::kInt64 || from == DType::kUInt64;
    const auto cast = is_long ? CastThrough<long double> : CastThrough<double>;
    return cast(from, ComponentType(op.to), in, out, numbers);
  }
  const int64_t unit = ElementBytes(from);
  std::memcpy(out, in, numbers * unit);
  for (int64_t i = 0; i < numbers; ++i) {
    ChangeNumber(op.kind, from, IsComplex(op.from) && i % 2 == 1, out + i * unit);
  }
}

bool EqualButForNaNs(DType dtype, const std::byte* left, const std::byte* right) {
  const DType part = ComponentType(dtype);
  for (int64_t at = 0; at < ElementBytes(dtype); at += ElementBytes(part)) {
    if (std::memcmp(left + at, right + at, ElementBytes(part)) == 0) continue;
    if (!std::isnan(ValueAt(part, left + at)) || !std::isnan(ValueAt(part, right + at))) {
      return false;
    }
  }
  return true;
}

std::string FormatElement(DType dtype, const std::byte* element) {
  const DType part = ComponentType(dtype);
  const int64_t unit = ElementBytes(part);
  if (IsComplex(dtype)) {
    return std::format("{} + {} i", FormatElement(part, element),
                       FormatElement(part, element + unit));
  }
  uint64_t bits = 0;
  std::memcpy(&bits, element, unit);
  const int digits = !IsFloating(dtype) ? 20 : unit == 8 ? 17 : 9;
  return std::format("{:.{}g} (0x{:0{}x})", ValueAt(dtype, element), digits, bits, 2 * unit);
}

}  // namespace pdconv::verify
