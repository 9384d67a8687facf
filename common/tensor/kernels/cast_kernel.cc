// Highway's conversion to bfloat16 truncates, and its conversion to float16 is inexact on CPUs
// without F16C. So both are done here on the bits, with the same result on every instruction set.
#include "common/tensor/kernels/cast_kernel.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/tensor/kernels/cast_kernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pdconv::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// The lanes are signed, because every instruction set can compare signed integers.
using Words = hn::ScalableTag<int32_t>;
using Floats = hn::RebindToFloat<Words>;
using Halves = hn::Rebind<uint16_t, Words>;
using Bits = hn::Vec<Words>;

constexpr int32_t kMagnitude = 0x7fffffff;
constexpr int32_t kInfinity = 0x7f800000;
// Moves an exponent between float16's bias and float32's.
constexpr int32_t kHalfRebias = (127 - 15) << 23;

HWY_INLINE Bits Splat(int32_t value) { return hn::Set(Words(), value); }

// Drops the low bits, rounding to nearest even.
template <int kBits>
HWY_INLINE Bits RoundOff(Bits bits) {
  const Bits odd = hn::And(hn::ShiftRight<kBits>(bits), Splat(1));
  return hn::ShiftRight<kBits>(hn::Add(hn::Add(bits, Splat((1 << (kBits - 1)) - 1)), odd));
}

HWY_INLINE Bits SignOfHalf(Bits single) {
  return hn::And(hn::ShiftRight<16>(single), Splat(0x8000));
}

struct BFloat16 {
  // The least float32 magnitude that rounds to infinity.
  static constexpr int32_t kOverflow = 0x7f7f8000;

  static HWY_INLINE Bits Widen(Bits half) { return hn::ShiftLeft<16>(half); }

  static HWY_INLINE Bits Narrow(Bits single, Bits magnitude) {
    const Bits rounded =
        hn::Or(RoundOff<16>(hn::Min(magnitude, Splat(kInfinity))), SignOfHalf(single));
    // NaN becomes all ones, as it does in PyTorch's vectorized code.
    return hn::IfThenElse(hn::Gt(magnitude, Splat(kInfinity)), Splat(0xffff), rounded);
  }
};

struct Float16 {
  static constexpr int32_t kOverflow = 0x477ff000;

  static HWY_INLINE Bits Widen(Bits half) {
    const Bits magnitude = hn::And(half, Splat(0x7fff));
    const Bits shifted = hn::ShiftLeft<13>(magnitude);
    const Bits subnormal = hn::BitCast(
        Words(), hn::Mul(hn::ConvertTo(Floats(), magnitude), hn::Set(Floats(), 0x1p-24F)));
    const Bits quiet = hn::IfThenElseZero(hn::Gt(magnitude, Splat(0x7c00)), Splat(0x400000));
    Bits single = hn::Add(shifted, Splat(kHalfRebias));
    single = hn::IfThenElse(hn::Lt(magnitude, Splat(0x400)), subnormal, single);
    single = hn::IfThenElse(hn::Gt(magnitude, Splat(0x7bff)),
                            hn::Or(hn::Or(shifted, Splat(kInfinity)), quiet), single);
    return hn::Or(single, hn::ShiftLeft<16>(hn::Xor(half, magnitude)));
  }

  static HWY_INLINE Bits Narrow(Bits single, Bits magnitude) {
    // The spacing of floats just above 0.5 equals float16's smallest subnormal. Adding 0.5
    // therefore rounds a tiny value to a float16 subnormal, which the low bits of the sum then
    // hold.
    const auto point_five = hn::Set(Floats(), 0.5F);
    const Bits subnormal =
        hn::Sub(hn::BitCast(Words(), hn::Add(hn::BitCast(Floats(), magnitude), point_five)),
                hn::BitCast(Words(), point_five));
    const Bits nan = hn::Or(hn::And(hn::ShiftRight<13>(magnitude), Splat(0x3ff)), Splat(0x7e00));
    Bits half = RoundOff<13>(hn::Sub(hn::Min(magnitude, Splat(kOverflow)), Splat(kHalfRebias)));
    half = hn::IfThenElse(hn::Lt(magnitude, Splat(0x38800000)), subnormal, half);
    half = hn::IfThenElse(hn::Gt(magnitude, Splat(kInfinity)), nan, half);
    return hn::Or(half, SignOfHalf(single));
  }
};

// Runs `convert` on each vector of `in`, and on a padded copy of what is left.
template <typename From, typename To, typename Convert>
HWY_INLINE void ForEachVector(const std::byte* in, std::byte* out, int64_t count,
                              const Convert& convert) {
  const auto lanes = static_cast<int64_t>(hn::Lanes(Words()));
  int64_t done = 0;
  for (; done + lanes <= count; done += lanes) {
    convert(reinterpret_cast<const From*>(in) + done, reinterpret_cast<To*>(out) + done);
  }
  if (done == count) return;
  From last_in[hn::MaxLanes(Words())] = {};
  To last_out[hn::MaxLanes(Words())];
  std::memcpy(last_in, in + done * sizeof(From), (count - done) * sizeof(From));
  convert(last_in, last_out);
  std::memcpy(out + done * sizeof(To), last_out, (count - done) * sizeof(To));
}

template <typename Format>
void WidenAll(const std::byte* in, std::byte* out, int64_t count) {
  ForEachVector<uint16_t, int32_t>(in, out, count, [](const uint16_t* from, int32_t* to) HWY_ATTR {
    hn::StoreU(Format::Widen(hn::PromoteTo(Words(), hn::LoadU(Halves(), from))), Words(), to);
  });
}

template <typename Format>
bool NarrowAll(const std::byte* in, std::byte* out, int64_t count) {
  Bits largest_finite = hn::Zero(Words());
  ForEachVector<int32_t, uint16_t>(in, out, count, [&](const int32_t* from, uint16_t* to) HWY_ATTR {
    const Bits single = hn::LoadU(Words(), from);
    const Bits magnitude = hn::And(single, Splat(kMagnitude));
    largest_finite =
        hn::Max(largest_finite, hn::IfThenElseZero(hn::Lt(magnitude, Splat(kInfinity)), magnitude));
    hn::StoreU(hn::DemoteTo(Halves(), Format::Narrow(single, magnitude)), Halves(), to);
  });
  return hn::AllTrue(Words(), hn::Lt(largest_finite, Splat(Format::kOverflow)));
}

void WidenOnTarget(DType from, const std::byte* in, std::byte* out, int64_t count) {
  (from == DType::kFloat16 ? WidenAll<Float16> : WidenAll<BFloat16>)(in, out, count);
}

bool NarrowOnTarget(DType to, const std::byte* in, std::byte* out, int64_t count) {
  return (to == DType::kFloat16 ? NarrowAll<Float16> : NarrowAll<BFloat16>)(in, out, count);
}

}  // namespace
}  // namespace pdconv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pdconv {

HWY_EXPORT(WidenOnTarget);
HWY_EXPORT(NarrowOnTarget);

void WidenToFloat32(DType from, const std::byte* in, std::byte* out, int64_t count) {
  HWY_DYNAMIC_DISPATCH(WidenOnTarget)(from, in, out, count);
}

bool NarrowFromFloat32(DType to, const std::byte* in, std::byte* out, int64_t count) {
  return HWY_DYNAMIC_DISPATCH(NarrowOnTarget)(to, in, out, count);
}

}  // namespace pdconv
#endif
