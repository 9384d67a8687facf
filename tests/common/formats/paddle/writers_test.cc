#include "common/formats/containers/tar/tar_reader.h"
#include "tests/common/formats/writing.h"

namespace pdconv::testing::writers {
namespace {

using ::testing::HasSubstr;

TEST(Pdparams, SpellsHugeSizesInEightBytes) {
  const Output output = LayOutEntries({{"w", Zeros(DType::kFloat32, {1LL << 31})}}, {"pdparams"});
  const std::string& literal = output.files[0].segments[0].literal;
  EXPECT_THAT(literal, HasSubstr(std::string("\x8a\x08\0\0\0\x80\0\0\0\0", 10)));
  EXPECT_TRUE(literal.ends_with(std::string("\x8e\0\0\0\0\2\0\0\0", 9)));
}

TEST(Pdparams, SpellsSharedThingsOnce) {
  const Output output =
      LayOutEntries({{"a", Counting({2, 3})}, {"b", Counting({2, 3})}}, {"pdparams"});
  EXPECT_LT(output.files[0].segments[1].literal.size(), 32);
}

TEST(V2Tar, SpellsASizePast8GiBInBinary) {
  const Output output = LayOutEntries({{"w", Zeros(DType::kFloat32, {1LL << 32})}}, {"v2-tar"});
  const std::string& header = output.files[0].segments[0].literal;
  EXPECT_TRUE(IsTar(header));
  EXPECT_EQ(header.substr(124, 12), std::string("\x80\0\0\0\0\0\0\4\0\0\0\x10", 12));
}

}  // namespace
}  // namespace pdconv::testing::writers
