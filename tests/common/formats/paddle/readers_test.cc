#include <boost/algorithm/string/replace.hpp>
#include <filesystem>

#include "tests/common/formats/reading.h"

namespace pdconv::testing::reading {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

using PaddleReader = ReaderTest;

TEST_F(PaddleReader, GivesInternalNamesInTheModelsOrder) {
  for (const char* name : {"protocol2.pdparams", "nested.pdparams", "sliced.pdparams"}) {
    const Table table = ReadTable(FormatFixture(std::string("layer/") + name));
    EXPECT_THAT(FieldOfEach(table, &Entry::name), ElementsAre("weight", "bias"));
    EXPECT_THAT(FieldOfEach(table, &Entry::internal_name), ElementsAre("fc_0.w_0", "fc_0.b_0"));
  }
}

TEST_F(PaddleReader, TakesBareArraysForPaddlesOnlyOnEvidence) {
  const Table unknown = ReadTable(FormatFixture("bits.pkl"));
  EXPECT_EQ(unknown.layout, Layout::kTorch);
  EXPECT_EQ(unknown.entries[0].tensor.dtype(), DType::kUInt16);
  const Table paddles = ReadTable(CopyFixture("bits.pkl", "bits.pdparams"));
  EXPECT_EQ(paddles.layout, Layout::kPaddle);
  EXPECT_THAT(ValuesOf(paddles.entries[0].tensor), ElementsAre(1));
}

TEST_F(PaddleReader, RefusesAMissingSlice) {
  std::string bytes = ReadFile(FormatFixture("layer/sliced.pdparams"));
  bytes.replace(bytes.rfind("slices"), 6, "slicez");
  folder_.Write("model", bytes);
  EXPECT_THAT(ReadingOf("model"), IsRefused("'weight'"));
}

TEST_F(PaddleReader, NamesALoneTensorAfterItsFile) {
  EXPECT_THAT(FieldOfEach(ReadTable(FormatFixture("layer/fluid/bias")), &Entry::name),
              ElementsAre("bias"));
  EXPECT_THAT(FieldOfEach(ReadTable(FormatFixture("layer/v1/bias")), &Entry::name),
              ElementsAre("bias"));
}

TEST_F(PaddleReader, NeedsTheProgramOfACombinedFile) {
  CopyFixture("layer/pir/model.pdiparams", "m.pdiparams");
  EXPECT_THAT(ReadingOf("m.pdiparams"), IsRefused(".pdmodel"));
  const std::string program = ReadFile(FormatFixture("layer/pir/model.json"));
  folder_.Write("m.json", boost::replace_all_copy(program, "[2,3]", "[4,3]"));
  EXPECT_THAT(ReadingOf("m.pdiparams"), IsRefused("'fc_0.w_0' is [2, 3] here, but [4, 3]"));
  folder_.Write("m.json", program);
  EXPECT_EQ(ReadTable(folder_ / "m.pdiparams").entries.size(), 2);
  EXPECT_THAT(ReadingOf("m.json"), IsRefused("pass its .pdiparams"));
}

TEST_F(PaddleReader, ChecksAFolderAgainstItsProgram) {
  CopyFixture("layer/pdmodel/model.pdmodel", "__model__");
  CopyFixture("layer/fluid/weight", "fc_0.w_0");
  EXPECT_THAT(ReadingOf(), IsRefused("such as 'fc_0.b_0'"));
  CopyFixture("layer/fluid/bias", "fc_0.b_0");
  EXPECT_EQ(ReadTable(folder_.path()).entries.size(), 2);
}

TEST_F(PaddleReader, WalksAFolderPastOtherFilesAndLoops) {
  CopyFixture("layer/fluid/weight", "encoder/weight");
  folder_.Write("train.log", "loss 0.1\n");
  std::filesystem::create_directory_symlink("..", folder_ / "encoder/up");
  const Table table = ReadTable(folder_.path());
  EXPECT_THAT(FieldOfEach(table, &Entry::name), ElementsAre("encoder/weight"));
  EXPECT_THAT(table.notes, Contains(HasSubstr("left out 2 files")));
  folder_.Write("bias", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(ReadingOf(), IsRefused("'bias' is cut short or is a Git LFS pointer"));
}

}  // namespace
}  // namespace pdconv::testing::reading
