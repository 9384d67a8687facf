#include "tests/common/formats/reading.h"
#include "tests/common/formats/safetensors/files.h"

namespace pdconv::testing::reading {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(SafetensorsReader, RefusesAHeaderThatDisagreesWithTheData) {
  const std::string first = HeaderEntry("a", "F32", "1", "0,4");
  for (const auto& [fields, cause] : {
           std::pair<std::string, std::string>{HeaderEntry("a", "F32", "3", "0,8"), "tensor 'a'"},
           {first, "4 bytes after its last tensor"},
           {first + "," + HeaderEntry("b", "F32", "2", "4,12"), "cut short within tensor 'b'"},
           {first + "," + HeaderEntry("b", "F32", "2", "0,8"), "overlaps"},
           {HeaderEntry("a", "F32", "1", "4,8"), "a gap"},
           {first + "," + HeaderEntry("a", "F32", "1", "4,8"), "two tensors are named 'a'"},
           {HeaderEntry("a", "F32", "-2", "0,8"), "its shape is not valid"},
           {HeaderEntry("a", "F32", "2", "0,8,8"), "its data_offsets is not valid"},
           {HeaderEntry("a", "F32", "4611686018427387904,8", "0,8"), "tensor 'a'"},
           {HeaderEntry("\xff", "F32", "2", "0,8"), "not UTF-8"},
           {R"("a":{"dtype":"F64","data_offsets":[0,8]})", "it lacks"},
           {R"("a":{"x":)" + std::string(1'000'000, '['), "limit of 256"},
       }) {
    const std::string file = SafetensorsFile("{" + fields + "}", 8);
    EXPECT_THAT([&] { ReadBytesAsFile(file); }, IsRefused(cause));
  }
}

TEST(SafetensorsReader, LeavesOtherFormatsWithABraceThereAlone) {
  // A v1 file of 0x227B values has `{"` where safetensors does.
  const std::string v1 =
      std::string("\0\0\0\0\4\0\0\0{\"\0\0\0\0\0\0", 16) + std::string(4 * 0x227B, '\0');
  EXPECT_EQ(ReadBytesAsFile(v1).format, "v1");
  EXPECT_THAT([] { ReadBytesAsFile(std::string(8, '\xff') + "{\"a\""); },
              IsRefused("limit of 100 MB"));
}

TEST(SafetensorsReader, ListsPackedTypesWithAProblem) {
  const Checkpoint packed = ReadBytesAsFile(FileWithOneTensor("w", "", "F4"));
  EXPECT_EQ(EntryNamed(packed, "w").foreign_dtype, "F4");
  EXPECT_THAT(EntryNamed(packed, "w").problem, HasSubstr("--drop"));
}

TEST(SafetensorsReader, TakesPaddlesLayoutOnlyWhenSure) {
  const Checkpoint ours = ReadBytesAsFile(FileWithOneTensor("w", kPdconvMetadata, "U16"));
  EXPECT_EQ(ours.table.layout, Layout::kPaddle);
  EXPECT_EQ(EntryNamed(ours, "w").tensor.dtype(), DType::kBFloat16);
  const Checkpoint torch = ReadBytesAsFile(FileWithOneTensor("w", R"("format":"pt")", "U16"));
  EXPECT_EQ(torch.table.layout, Layout::kTorch);
  EXPECT_EQ(EntryNamed(torch, "w").tensor.dtype(), DType::kUInt16);

  const TempFolder folder;
  const std::string path =
      folder.Write("model.safetensors", FileWithOneTensor("w", R"("format":"np")", "U16"));
  EXPECT_EQ(Read(path).table.layout, Layout::kTorch);
  EXPECT_THAT(EntryNamed(Read(path), "w").problem, HasSubstr("bfloat16 if PaddleNLP"));
  folder.Write("config.json", R"({"paddlenlp_version": null})");
  EXPECT_EQ(Read(path).table.layout, Layout::kPaddle);
}

TEST(SafetensorsReader, NotesTiedTensorsAndSelectsByPrefix) {
  const std::string file = FileWithOneTensor("model.embed", R"("head":"model.embed")");
  EXPECT_THAT(ReadBytesAsFile(file).table.notes, ElementsAre(HasSubstr("'head' is there only as")));
  EXPECT_THAT(NamesIn(ReadBytesAsFile(file, {.select = "model"})), ElementsAre("embed"));
  EXPECT_THAT([&] { ReadBytesAsFile(file, {.select = "mod"}); }, IsRefused("leave out --select"));
}

}  // namespace
}  // namespace pdconv::testing::reading
