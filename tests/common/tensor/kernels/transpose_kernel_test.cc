#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <random>

#include "tests/support/tensors.h"

namespace pdconv::testing {
namespace {

TEST(TransposeKernel, GivesTheSameBytesOnEveryInstructionSet) {
  std::mt19937 random(1);
  std::string stored(1 << 20, '\0');
  for (char& byte : stored) byte = static_cast<char>(random());
  const SourcePtr source = MemorySource(stored);
  const auto targets = hwy::SupportedAndGeneratedTargets();
  for (const DType dtype : {DType::kUInt8, DType::kFloat16, DType::kFloat32, DType::kFloat64}) {
    const int64_t unit = ElementBytes(dtype);
    for (const Shape& shape : std::vector<Shape>{{3, 70}, {9, 33}, {67, 18}, {1100 / unit, 517}}) {
      std::string expected;
      for (int64_t column = 0; column < shape[1]; ++column) {
        for (int64_t row = 0; row < shape[0]; ++row) {
          expected.append(stored, (row * shape[1] + column) * unit, unit);
        }
      }
      for (const int64_t target : targets) {
        hwy::GetChosenTarget().Update(target);
        EXPECT_TRUE(BytesOf(Tensor::Strided(source, dtype, shape, {shape[1], 1}).Transpose()) ==
                    expected)
            << hwy::TargetName(target) << " " << Name(dtype) << " " << FormatShape(shape);
      }
    }
  }
  hwy::GetChosenTarget().DeInit();
}

}  // namespace
}  // namespace pdconv::testing
