#include <gtest/gtest.h>

#include <vector>

#include "tests/support/tensors.h"

namespace pdconv::testing {
namespace {

TEST(StridedCopy, MapsAStripOfLongRowsOnlyOnce) {
  struct MappedZeros : Source {
    uint64_t size() const override { return 1000 * 18'000; }
    void Read(uint64_t /*offset*/, std::span<std::byte> /*out*/) const override { FAIL(); }
    bool VisitMapped(uint64_t /*offset*/, uint64_t length, const Visitor& visit) const override {
      mapped += length;
      visit(std::vector<std::byte>(length).data());
      return true;
    }
    mutable uint64_t mapped = 0;
  };
  const auto source = std::make_shared<MappedZeros>();
  const Tensor tall = Tensor::Contiguous(source, DType::kBFloat16, {1000, 9000});
  EXPECT_EQ(BytesOf(tall.Slice(1, 0, 500).Transpose()), std::string(1'000'000, '\0'));
  EXPECT_LE(source->mapped, source->size());
}

}  // namespace
}  // namespace pdconv::testing
