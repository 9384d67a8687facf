#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <filesystem>
#include <format>

#include "tests/common/formats/reading.h"

namespace pdconv::testing::paddle_torch7 {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string Fixture(const std::string& name) { return SourcePath("tests/data/formats/" + name); }

Table Open(const std::string& path) { return reading::Read(path).table; }

template <typename T>
std::vector<T> Each(const Table& table, T Entry::* field) {
  std::vector<T> values;
  values.reserve(table.entries.size());
  for (const Entry& entry : table.entries) values.push_back(entry.*field);
  return values;
}

class InFolder : public ::testing::Test {
 protected:
  std::string Copy(const std::string& fixture, const std::string& name) const {
    return folder_.Write(name, ReadFile(Fixture(fixture)));
  }

  auto Opening(const std::string& name = "") const {
    return [path = folder_ / name] { Open(path); };
  }

  TempFolder folder_;
};
using PaddleReader = InFolder;
using Torch7Reader = InFolder;

TEST_F(PaddleReader, GivesInternalNamesInTheModelsOrder) {
  for (const char* name : {"protocol2.pdparams", "nested.pdparams", "sliced.pdparams"}) {
    const Table table = Open(Fixture(std::string("layer/") + name));
    EXPECT_THAT(Each(table, &Entry::name), ElementsAre("weight", "bias"));
    EXPECT_THAT(Each(table, &Entry::internal_name), ElementsAre("fc_0.w_0", "fc_0.b_0"));
  }
}

TEST_F(PaddleReader, TakesBareArraysForPaddlesOnlyOnEvidence) {
  const Table unknown = Open(Fixture("bits.pkl"));
  EXPECT_EQ(unknown.layout, Layout::kTorch);
  EXPECT_EQ(unknown.entries[0].tensor.dtype(), DType::kUInt16);
  const Table paddles = Open(Copy("bits.pkl", "bits.pdparams"));
  EXPECT_EQ(paddles.layout, Layout::kPaddle);
  EXPECT_THAT(ValuesOf(paddles.entries[0].tensor), ElementsAre(1));
}

TEST_F(PaddleReader, RefusesAMissingSlice) {
  std::string bytes = ReadFile(Fixture("layer/sliced.pdparams"));
  bytes.replace(bytes.rfind("slices"), 6, "slicez");
  folder_.Write("model", bytes);
  EXPECT_THAT(Opening("model"), IsRefused("'weight'"));
}

TEST_F(PaddleReader, NamesALoneTensorAfterItsFile) {
  EXPECT_THAT(Each(Open(Fixture("layer/fluid/bias")), &Entry::name), ElementsAre("bias"));
  EXPECT_THAT(Each(Open(Fixture("layer/v1/bias")), &Entry::name), ElementsAre("bias"));
}

TEST_F(PaddleReader, NeedsTheProgramOfACombinedFile) {
  Copy("layer/pir/model.pdiparams", "m.pdiparams");
  EXPECT_THAT(Opening("m.pdiparams"), IsRefused(".pdmodel"));
  const std::string program = ReadFile(Fixture("layer/pir/model.json"));
  folder_.Write("m.json", boost::replace_all_copy(program, "[2,3]", "[4,3]"));
  EXPECT_THAT(Opening("m.pdiparams"), IsRefused("'fc_0.w_0' is [2, 3] here, but [4, 3]"));
  folder_.Write("m.json", program);
  EXPECT_EQ(Open(folder_ / "m.pdiparams").entries.size(), 2);
  EXPECT_THAT(Opening("m.json"), IsRefused("pass its .pdiparams"));
}

TEST_F(PaddleReader, ChecksAFolderAgainstItsProgram) {
  Copy("layer/pdmodel/model.pdmodel", "__model__");
  Copy("layer/fluid/weight", "fc_0.w_0");
  EXPECT_THAT(Opening(), IsRefused("such as 'fc_0.b_0'"));
  Copy("layer/fluid/bias", "fc_0.b_0");
  EXPECT_EQ(Open(folder_.path()).entries.size(), 2);
}

TEST_F(PaddleReader, WalksAFolderPastOtherFilesAndLoops) {
  Copy("layer/fluid/weight", "encoder/weight");
  folder_.Write("train.log", "loss 0.1\n");
  std::filesystem::create_directory_symlink("..", folder_ / "encoder/up");
  const Table table = Open(folder_.path());
  EXPECT_THAT(Each(table, &Entry::name), ElementsAre("encoder/weight"));
  EXPECT_THAT(table.notes, Contains(HasSubstr("left out 2 files")));
  folder_.Write("bias", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(Opening(), IsRefused("'bias' is cut short or is a Git LFS pointer"));
}

TEST_F(Torch7Reader, NamesModulesAsPyTorchWould) {
  const Table table = Open(Fixture("network.t7"));
  EXPECT_THAT(Each(table, &Entry::name),
              ElementsAre("0.weight", "2.0.weight", "3.weight", "3.running_mean", "3.running_var",
                          "4.weight", "5.std"));
  using enum LayerKind;
  EXPECT_THAT(Each(table, &Entry::layer), ElementsAre(kEmbedding, kLinear, kBatchNorm, kBatchNorm,
                                                      kBatchNorm, kConvolution, kUnknown));
  EXPECT_THAT(ValuesOf(table.entries[1].tensor), ElementsAre(4, 6, 8, 5, 7, 9));
}

TEST_F(Torch7Reader, KeepsAListsOrder) {
  const Table table = Open(Fixture("list.t7"));
  ASSERT_EQ(table.entries.size(), 12);
  for (size_t i = 0; i < 12; ++i) {
    EXPECT_EQ(table.entries[i].name, std::to_string(i));
    EXPECT_THAT(ValuesOf(table.entries[i].tensor), ElementsAre(i));
  }
}

TEST_F(Torch7Reader, FindsTheLayersOfALongCyclicGraph) {
  const Table table = Open(Fixture("graph.t7"));
  ASSERT_THAT(Each(table, &Entry::name), ElementsAre("0.weight", "1.weight"));
  EXPECT_EQ(ValuesOf(table.entries[1].tensor).front(), 106);
}

TEST_F(Torch7Reader, ReadsEveryTypeInEveryMode) {
  for (const char* name : {"types_ascii.t7", "types_short_long.t7"}) {
    const Table table = Open(Fixture(name));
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
  const std::string text = ReadFile(Fixture("layer/ascii.t7"));
  const Table table = Open(folder_.Write("m", boost::replace_all_copy(text, "\n", "\r\n")));
  EXPECT_EQ(BytesOf(table.entries.at(0).tensor), BytesOf(Counting({2, 3}, 101)));
}

TEST_F(Torch7Reader, DecodesALineOfManyBuffers) {
  constexpr int kCount = 70'000;
  std::string text = std::format("4\n1\n3\nV 1\n18\ntorch.FloatStorage\n{}\n0", kCount);
  for (int i = 1; i < kCount; ++i) text += std::format(" {}", i);
  const Table table = Open(folder_.Write("m", text + "\n"));
  EXPECT_TRUE(BytesOf(table.entries.at(0).tensor) == BytesOf(Counting({kCount})));
}

TEST_F(Torch7Reader, KnowsTheClassesThatWriteTheirOwnBodies) {
  const auto text = [](std::string_view word) {
    return std::format("{}\n{}\n", word.size(), word);
  };
  const auto instance = [&](int index, std::string_view version, std::string_view class_name) {
    return std::format("4\n{}\n{}{}", index, text(version), text(class_name));
  };
  const std::string file = instance(1, "V 0", "tds.Hash") + "2\n" +  // two pairs
                           "2\n" + text("hook") + "6\n" + text("code") +
                           "3\n2\n0\n" +  // a function
                           "2\n" + text("net") + instance(3, "V 3", "nn.DataParallelTable") +  //
                           "3\n4\n0\n" + "3\n5\n1\n2\n" + text("weights") +  // two tables
                           instance(6, "V 0", "tds.Vec") + "2\n0\n" +        // nil, and
                           instance(7, "V 1", "torch.CudaStorage") + "2\n7 8\n";
  const Table table = Open(folder_.Write("m", file));
  ASSERT_THAT(Each(table, &Entry::name), ElementsAre("weights.1"));
  EXPECT_THAT(ValuesOf(table.entries[0].tensor), ElementsAre(7, 8));
}

TEST_F(Torch7Reader, RefusesEndlessNesting) {
  std::string text;
  for (int i = 1; i < 70'000; ++i) text += std::format("3\n{}\n1\n1\n1\n", i);
  folder_.Write("m", text);
  EXPECT_THAT(Opening("m"), IsRefused("limit of 65536"));
}

}  // namespace
}  // namespace pdconv::testing::paddle_torch7
