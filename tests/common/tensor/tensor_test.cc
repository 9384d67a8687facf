#include "common/tensor/tensor.h"

#include <gtest/gtest.h>

#include "common/storage/inputs/inputs.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/random_views.h"
#include "tests/support/tensors.h"

namespace pdconv::testing {
namespace {

using ::testing::ElementsAre;

TEST(Tensor, RandomViewsMatchANaiveReference) {
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    RandomViews views(seed, MemorySource);
    const auto [tensor, expected] = views.Next(views.Between(1, seed % 10 == 0 ? 20'000 : 300));
    ASSERT_TRUE(BytesOf(tensor) == expected) << "seed " << seed;
    ASSERT_TRUE(BytesOf(tensor.WithoutReshape()) == expected) << "seed " << seed;

    const int64_t unit = ElementBytes(tensor.dtype());
    const int64_t first = views.Between(0, tensor.element_count());
    std::string part(views.Between(0, tensor.element_count() - first) * unit, '\0');
    tensor.ReadFlat(first, std::ssize(part) / unit, reinterpret_cast<std::byte*>(part.data()));
    ASSERT_TRUE(part == expected.substr(first * unit, part.size())) << "seed " << seed;
  }
}

TEST(Tensor, ViewsOfFilesLargerThanTheScratchSpaceMatchToo) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    const TempFolder folder;
    int files = 0;
    RandomViews views(seed, [&](const std::string& bytes) {
      return Inputs().Open(folder.Write(std::to_string(files++), bytes));
    });
    const auto [tensor, expected] = views.Next(1'200'000);
    ASSERT_TRUE(BytesOf(tensor) == expected) << "seed " << seed;
  }
}

TEST(Tensor, RefusesViewsOutsideTheirSource) {
  const SourcePtr source = MemorySource(std::string(24, '\0'));
  const auto view = [&](const Shape& shape, const std::vector<int64_t>& strides, int64_t offset) {
    return [=] { Tensor::Strided(source, DType::kFloat32, shape, strides, offset); };
  };
  EXPECT_NO_THROW(view({2, 1, 3}, {3, -99, 1}, 0)());
  EXPECT_THAT(view({2, 3}, {3, 1}, 1), IsRefused("cut short"));
  EXPECT_THAT(view({2, 3}, {-3, 1}, 3), IsRefused("negative"));
  EXPECT_THAT(view({2}, {1}, -1), IsRefused("out of range"));
  EXPECT_THAT(view({3}, {INT64_MAX / 2}, 0), IsRefused("out of range"));
  EXPECT_THAT(view({1LL << 40, 1LL << 40}, {0, 0}, 0), IsRefused("out of range"));
  EXPECT_THAT(view(Shape(33, 1), Shape(33, 1), 0), IsRefused("limit of 32"));
}

TEST(Tensor, AMosaicMustCoverItsShapeExactlyOnce) {
  const auto mosaic = [](int64_t second_origin, int64_t second_size) {
    return Tensor::Mosaic(
        DType::kFloat32, {2, 3},
        {{{0, 0}, Counting({2, 1})}, {{0, second_origin}, Counting({2, second_size}, 10)}});
  };
  EXPECT_THAT(ValuesOf(mosaic(1, 2)), ElementsAre(0, 10, 11, 1, 12, 13));
  EXPECT_THAT([&] { mosaic(1, 1); }, IsRefused("gap"));
  EXPECT_THAT([&] { mosaic(0, 2); }, IsRefused("overlap"));
  EXPECT_THAT([&] { mosaic(2, 2); }, IsRefused("does not fit"));
}

TEST(Tensor, BoundsWhatRepeatedStepsCanBuild) {
  EXPECT_THAT(
      [] {
        for (Tensor tensor = Counting({1});;) tensor = Tensor::Concat({tensor, tensor}, 0);
      },
      IsRefused("pieces"));
  EXPECT_THAT(
      [] {
        for (Tensor tensor = Counting({2, 3});;) tensor = tensor.Transpose().Reshape({2, 3});
      },
      IsRefused("in a row"));
}

TEST(Tensor, NegatesConjugatesAndSwapsBytes) {
  const Tensor complex = TensorOf<float>(DType::kComplex64, {2}, {1, 2, 3, -4});
  EXPECT_EQ(BytesOf(complex.Conjugate()),
            BytesOf(TensorOf<float>(DType::kFloat32, {4}, {1, -2, 3, 4})));
  EXPECT_EQ(BytesOf(complex.Negate()),
            BytesOf(TensorOf<float>(DType::kFloat32, {4}, {-1, -2, -3, 4})));
  const Tensor shorts = TensorOf<int16_t>(DType::kInt16, {2}, {0x0102, -1});
  EXPECT_THAT(ValuesOf(shorts.Negate()), ElementsAre(-0x0102, 1));
  EXPECT_THAT(ValuesOf(shorts.SwapBytes()), ElementsAre(0x0201, -1));
}

}  // namespace
}  // namespace pdconv::testing
