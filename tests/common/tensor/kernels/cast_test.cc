#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <numeric>

#include "tests/support/errors.h"
#include "tests/support/tensors.h"

namespace pdconv::testing {
namespace {

using ::testing::ElementsAre;

struct HalfFormat {
  DType dtype;
  int mantissa_bits;
  int bias;
  int infinity;

  // Returns the value of a non-negative number's bits, straight from the format's definition.
  double Value(int bits) const {
    const int exponent = bits >> mantissa_bits;
    const double fraction = std::ldexp(bits % (1 << mantissa_bits), -mantissa_bits);
    return exponent == 0 ? std::ldexp(fraction, 1 - bias)
                         : std::ldexp(1 + fraction, exponent - bias);
  }
};

void PrintTo(const HalfFormat& format, std::ostream* out) { *out << Name(format.dtype); }

template <typename T>
Tensor VectorOf(DType dtype, const std::vector<T>& values) {
  return TensorOf(dtype, {std::ssize(values)}, values);
}

class HalfCast : public ::testing::TestWithParam<HalfFormat> {
 protected:
  static void OnEveryInstructionSet(const std::function<void()>& check) {
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      SCOPED_TRACE(hwy::TargetName(target));
      hwy::GetChosenTarget().Update(target);
      check();
    }
    hwy::GetChosenTarget().DeInit();
  }

  // Checks the cast of every finite value, of each midpoint between two neighbouring values, and of
  // the numbers just beside each midpoint, all with both signs.
  template <typename Wide>
  void CheckRounding(DType wide) {
    const HalfFormat format = GetParam();
    std::vector<Wide> inputs;
    std::vector<uint16_t> expected;
    const auto expect = [&](Wide value, int bits) {
      inputs.insert(inputs.end(), {value, -value});
      expected.insert(expected.end(), {uint16_t(bits), uint16_t(bits | 0x8000)});
    };
    for (int bits = 0; bits < format.infinity; ++bits) {
      const auto middle = static_cast<Wide>((format.Value(bits) + format.Value(bits + 1)) / 2);
      expect(static_cast<Wide>(format.Value(bits)), bits);
      expect(std::nextafter(middle, Wide{0}), bits);
      if (bits + 1 == format.infinity) break;
      expect(middle, bits + bits % 2);
      expect(std::nextafter(middle, Wide{INFINITY}), bits + 1);
    }
    expect(INFINITY, format.infinity);
    OnEveryInstructionSet([&] {
      EXPECT_TRUE(BytesOf(VectorOf(wide, inputs).Cast(format.dtype)) ==
                  BytesOf(VectorOf(format.dtype, expected)));
    });
  }
};

TEST_P(HalfCast, WidensEveryValueExactly) {
  const HalfFormat format = GetParam();
  std::vector<uint16_t> all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  OnEveryInstructionSet([&] {
    const std::vector<double> values = ValuesOf(VectorOf(format.dtype, all));
    for (const int bits : all) {
      const int magnitude = bits & 0x7fff;
      const double size = magnitude == format.infinity ? INFINITY : format.Value(magnitude);
      const bool right =
          magnitude > format.infinity
              ? std::isnan(values[bits])
              : std::abs(values[bits]) == size && std::signbit(values[bits]) == (bits != magnitude);
      ASSERT_TRUE(right) << bits;
    }
  });
}

TEST_P(HalfCast, RoundsFloat32ToNearestEven) { CheckRounding<float>(DType::kFloat32); }

TEST_P(HalfCast, RoundsFloat64OnlyOnce) { CheckRounding<double>(DType::kFloat64); }

TEST_P(HalfCast, KeepsNaNAndRefusesOverflow) {
  const HalfFormat format = GetParam();
  const auto overflow =
      static_cast<float>((format.Value(format.infinity - 1) + format.Value(format.infinity)) / 2);
  OnEveryInstructionSet([&] {
    const Tensor nans = VectorOf<uint32_t>(DType::kFloat32, {0x7f800001, 0x7fffffff, 0xffc00000});
    EXPECT_THAT(ValuesOf(nans.Cast(format.dtype)), ::testing::Each(::testing::IsNan()));
    std::vector<float> values(100);
    values[98] = -overflow;
    const Tensor cast = VectorOf(DType::kFloat32, values).Cast(format.dtype);
    EXPECT_THAT([&] { BytesOf(cast); }, IsRefused("would become infinite"));
    EXPECT_NO_THROW(BytesOf(cast.Slice(0, 1, 100, 2)));
  });
}

INSTANTIATE_TEST_SUITE_P(Formats, HalfCast,
                         ::testing::Values(HalfFormat{DType::kFloat16, 10, 15, 0x7c00},
                                           HalfFormat{DType::kBFloat16, 7, 127, 0x7f80}));

TEST(Cast, RefusesValuesThatDoNotSurvive) {
  const auto cast = [](const Tensor& tensor, DType to) {
    return [=] { BytesOf(tensor.Cast(to)); };
  };
  EXPECT_THAT(cast(VectorOf<double>(DType::kFloat64, {1, 1e39}), DType::kFloat32),
              IsRefused("1e+39"));
  EXPECT_THAT(cast(VectorOf<double>(DType::kFloat64, {1e300}), DType::kBFloat16),
              IsRefused("infinite"));
  EXPECT_THAT(cast(VectorOf<uint64_t>(DType::kUInt64, {1ULL << 63}), DType::kInt64),
              IsRefused("does not fit"));
  EXPECT_THAT(cast(VectorOf<float>(DType::kFloat32, {1.5}), DType::kInt32),
              IsRefused("does not fit"));
  EXPECT_THAT(cast(VectorOf<float>(DType::kFloat32, {NAN}), DType::kInt32),
              IsRefused("does not fit"));
  EXPECT_THAT(cast(VectorOf<int8_t>(DType::kInt8, {2}), DType::kBool), IsRefused("does not fit"));
  EXPECT_THAT(ValuesOf(VectorOf<int64_t>(DType::kInt64, {-7, 300}).Cast(DType::kInt16)),
              ElementsAre(-7, 300));
}

}  // namespace
}  // namespace pdconv::testing
