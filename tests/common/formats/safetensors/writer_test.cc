#include "tests/common/formats/writing.h"

namespace pdconv::testing::writers {
namespace {

using ::testing::ElementsAre;

TEST(SafetensorsWriter, AlignsEveryTensor) {
  const Output output = LayOutEntries({{"flag", Zeros(DType::kBool, {3})},
                                       {"half", Zeros(DType::kFloat16, {1})},
                                       {"z", Zeros(DType::kFloat32, {2})},
                                       {"a", Zeros(DType::kInt64, {1})}},
                                      {"safetensors"});
  uint64_t offset = 0;
  std::vector<std::string> order;
  for (const Segment& segment : output.files[0].segments) {
    if (!segment.name.empty()) order.push_back(segment.name);
    EXPECT_EQ(offset % ElementBytes(segment.tensor.dtype()), 0) << segment.name;
    offset += segment.size();
  }
  EXPECT_THAT(order, ElementsAre("z", "a", "half", "flag"));
}

}  // namespace
}  // namespace pdconv::testing::writers
