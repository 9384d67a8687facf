#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <format>

#include "tests/common/formats/reading.h"

namespace pdconv::testing::reading {
namespace {

using ::testing::ElementsAre;

using Torch7Reader = ReaderTest;

TEST_F(Torch7Reader, NamesModulesAsPyTorchWould) {
  const Table table = ReadTable(FormatFixture("network.t7"));
  EXPECT_THAT(FieldOfEach(table, &Entry::name),
              ElementsAre("0.weight", "2.0.weight", "3.weight", "3.running_mean", "3.running_var",
                          "4.weight", "5.std"));
  using enum LayerKind;
  EXPECT_THAT(
      FieldOfEach(table, &Entry::layer),
      ElementsAre(kEmbedding, kLinear, kBatchNorm, kBatchNorm, kBatchNorm, kConvolution, kUnknown));
  EXPECT_THAT(ValuesOf(table.entries[1].tensor), ElementsAre(4, 6, 8, 5, 7, 9));
}

TEST_F(Torch7Reader, KeepsAListsOrder) {
  const Table table = ReadTable(FormatFixture("list.t7"));
  ASSERT_EQ(table.entries.size(), 12);
  for (size_t i = 0; i < 12; ++i) {
    EXPECT_EQ(table.entries[i].name, std::to_string(i));
    EXPECT_THAT(ValuesOf(table.entries[i].tensor), ElementsAre(i));
  }
}

TEST_F(Torch7Reader, FindsTheLayersOfALongCyclicGraph) {
  const Table table = ReadTable(FormatFixture("graph.t7"));
  ASSERT_THAT(FieldOfEach(table, &Entry::name), ElementsAre("0.weight", "1.weight"));
  EXPECT_EQ(ValuesOf(table.entries[1].tensor).front(), 106);
}

TEST_F(Torch7Reader, ReadsEveryTypeInEveryMode) {
  for (const char* name : {"types_ascii.t7", "types_short_long.t7"}) {
    const Table table = ReadTable(FormatFixture(name));
    ASSERT_EQ(table.entries.size(), 9);
    for (const Entry& entry : table.entries) {
      if (entry.name == "special") {
        EXPECT_THAT(ValuesOf(entry.tensor),
                    ElementsAre(INFINITY, -INFINITY, ::testing::IsNan(), 1e-45F, 0));
      } else {
        EXPECT_EQ(Name(entry.tensor.dtype()), entry.name);
        EXPECT_THAT(ValuesOf(entry.tensor), ElementsAre(10, 13, 32));
      }
    }
  }
}

TEST_F(Torch7Reader, ReadsAsciiWithWindowsLineEnds) {
  const std::string text = ReadFile(FormatFixture("layer/ascii.t7"));
  const Table table = ReadTable(folder_.Write("m", boost::replace_all_copy(text, "\n", "\r\n")));
  EXPECT_EQ(BytesOf(table.entries.at(0).tensor), BytesOf(Counting({2, 3}, 101)));
}

TEST_F(Torch7Reader, DecodesALineOfManyBuffers) {
  constexpr int kCount = 70'000;
  std::string text = std::format("4\n1\n3\nV 1\n18\ntorch.FloatStorage\n{}\n0", kCount);
  for (int i = 1; i < kCount; ++i) text += std::format(" {}", i);
  const Table table = ReadTable(folder_.Write("m", text + "\n"));
  EXPECT_TRUE(BytesOf(table.entries.at(0).tensor) == BytesOf(Counting({kCount})));
}

TEST_F(Torch7Reader, KnowsTheClassesThatWriteTheirOwnBodies) {
  const auto text = [](std::string_view word) {
    return std::format("{}\n{}\n", word.size(), word);
  };
  const auto instance = [&](int index, std::string_view version, std::string_view class_name) {
    return std::format("4\n{}\n{}{}", index, text(version), text(class_name));
  };
  const std::string function = "6\n" + text("code") + "3\n2\n0\n";
  // A tds.Vec of two items: nil, and a storage that holds 7 and 8.
  const std::string list = instance(6, "V 0", "tds.Vec") + "2\n0\n" +
                           instance(7, "V 1", "torch.CudaStorage") + "2\n7 8\n";
  // This class writes a table of devices, which is empty here, before the table of its fields.
  const std::string module = instance(3, "V 3", "nn.DataParallelTable") + "3\n4\n0\n" +
                             "3\n5\n1\n2\n" + text("weights") + list;
  // A tds.Hash of two pairs.
  const std::string file = instance(1, "V 0", "tds.Hash") + "2\n" + "2\n" + text("hook") +
                           function + "2\n" + text("net") + module;
  const Table table = ReadTable(folder_.Write("m", file));
  ASSERT_THAT(FieldOfEach(table, &Entry::name), ElementsAre("weights.1"));
  EXPECT_THAT(ValuesOf(table.entries[0].tensor), ElementsAre(7, 8));
}

TEST_F(Torch7Reader, RefusesEndlessNesting) {
  std::string text;
  for (int i = 1; i < 70'000; ++i) text += std::format("3\n{}\n1\n1\n1\n", i);
  folder_.Write("m", text);
  EXPECT_THAT(ReadingOf("m"), IsRefused("limit of 65536"));
}

}  // namespace
}  // namespace pdconv::testing::reading
