// safetensors files, and the folders and indexes that hold them.

#include <filesystem>
#include <format>

#include "tests/common/formats/reading.h"

namespace pdconv::testing::reading {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::string Safetensors(const std::string& json, size_t data_bytes) {
  const uint64_t length = json.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + json +
         std::string(data_bytes, '\1');
}

std::string Field(std::string_view name, std::string_view dtype, std::string_view shape,
                  std::string_view offsets) {
  return std::format(R"("{}":{{"dtype":"{}","shape":[{}],"data_offsets":[{}]}})", name, dtype,
                     shape, offsets);
}

std::string OneTensor(std::string_view name, std::string_view metadata = "",
                      std::string_view dtype = "F16") {
  return Safetensors(
      std::format(R"({{"__metadata__":{{{}}},{}}})", metadata, Field(name, dtype, "2", "0,4")), 4);
}

constexpr std::string_view kOurs = R"("producer":"pdconv","format":"np")";

TEST(SafetensorsReader, RefusesAHeaderThatDisagreesWithTheData) {
  const std::string first = Field("a", "F32", "1", "0,4");
  for (const auto& [fields, cause] : {
           std::pair<std::string, std::string>{Field("a", "F32", "3", "0,8"), "tensor 'a'"},
           {first, "4 bytes after its last tensor"},
           {first + "," + Field("b", "F32", "2", "4,12"), "cut short within tensor 'b'"},
           {first + "," + Field("b", "F32", "2", "0,8"), "overlaps"},
           {Field("a", "F32", "1", "4,8"), "a gap"},
           {first + "," + Field("a", "F32", "1", "4,8"), "two tensors are named 'a'"},
           {Field("a", "F32", "-2", "0,8"), "its shape is not valid"},
           {Field("a", "F32", "2", "0,8,8"), "its data_offsets is not valid"},
           {Field("a", "F32", "4611686018427387904,8", "0,8"), "tensor 'a'"},
           {Field("\xff", "F32", "2", "0,8"), "not UTF-8"},
           {R"("a":{"dtype":"F64","data_offsets":[0,8]})", "it lacks"},
           {R"("a":{"x":)" + std::string(1'000'000, '['), "limit of 256"},
       }) {
    const std::string file = Safetensors("{" + fields + "}", 8);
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
  const Checkpoint packed = ReadBytesAsFile(OneTensor("w", "", "F4"));
  EXPECT_EQ(EntryNamed(packed, "w").foreign_dtype, "F4");
  EXPECT_THAT(EntryNamed(packed, "w").problem, HasSubstr("--drop"));
}

TEST(SafetensorsReader, TakesPaddlesLayoutOnlyWhenSure) {
  const Checkpoint ours = ReadBytesAsFile(OneTensor("w", kOurs, "U16"));
  EXPECT_EQ(ours.table.layout, Layout::kPaddle);
  EXPECT_EQ(EntryNamed(ours, "w").tensor.dtype(), DType::kBFloat16);
  const Checkpoint torch = ReadBytesAsFile(OneTensor("w", R"("format":"pt")", "U16"));
  EXPECT_EQ(torch.table.layout, Layout::kTorch);
  EXPECT_EQ(EntryNamed(torch, "w").tensor.dtype(), DType::kUInt16);

  const TempFolder folder;
  const std::string path =
      folder.Write("model.safetensors", OneTensor("w", R"("format":"np")", "U16"));
  EXPECT_EQ(Read(path).table.layout, Layout::kTorch);
  EXPECT_THAT(EntryNamed(Read(path), "w").problem, HasSubstr("bfloat16 if PaddleNLP"));
  folder.Write("config.json", R"({"paddlenlp_version": null})");
  EXPECT_EQ(Read(path).table.layout, Layout::kPaddle);
}

TEST(SafetensorsReader, NotesTiedTensorsAndSelectsByPrefix) {
  const std::string file = OneTensor("model.embed", R"("head":"model.embed")");
  EXPECT_THAT(ReadBytesAsFile(file).table.notes, ElementsAre(HasSubstr("'head' is there only as")));
  EXPECT_THAT(NamesIn(ReadBytesAsFile(file, {.select = "model"})), ElementsAre("embed"));
  EXPECT_THAT([&] { ReadBytesAsFile(file, {.select = "mod"}); }, IsRefused("leave out --select"));
}

class ShardedFolder : public ::testing::Test {
 protected:
  ShardedFolder() {
    folder_.Write("model-00001-of-00002.safetensors", OneTensor("a"));
    folder_.Write("model-00002-of-00002.safetensors", OneTensor("b"));
  }

  std::string WriteIndex(std::string_view pairs, std::string_view start = "") {
    return folder_.Write("model.safetensors.index.json",
                         std::format("{}{{\r\n\"weight_map\": {{{}}}}}\r\n", start, pairs));
  }

  static constexpr std::string_view kBoth =
      R"("b": "model-00002-of-00002.safetensors", "a": "model-00001-of-00002.safetensors")";
  TempFolder folder_;
};

TEST_F(ShardedFolder, IsReadByItsFolderOrIndex) {
  const std::string index = WriteIndex(kBoth, "\xEF\xBB\xBF");
  EXPECT_THAT(NamesIn(Read(folder_.path())), ElementsAre("a", "b"));
  EXPECT_EQ(Read(index).model_folder, "");
  folder_.Write("config.json", "{}");
  EXPECT_EQ(Read(index).model_folder, folder_.path());
  EXPECT_EQ(Read(folder_.path()).model_folder, folder_.path());
}

TEST_F(ShardedFolder, IsRefusedInPart) {
  const auto read = [&] { Read(folder_.path()); };
  EXPECT_THAT(read, IsRefused("not their index"));
  const std::string shard = folder_ / "model-00001-of-00002.safetensors";
  EXPECT_THAT([&] { Read(shard); }, IsRefused("one of 2 shards"));
  EXPECT_THAT(NamesIn(Read(shard, {.select = "."})), ElementsAre("a"));
  WriteIndex(R"("a": "model-00001-of-00002.safetensors")");
  EXPECT_THAT(read, IsRefused("leaves out the shard 'model-00002-of-00002.safetensors'"));
  WriteIndex(std::format(R"({}, "c": "model-00002-of-00002.safetensors")", kBoth));
  EXPECT_THAT(read, IsRefused("puts 'c' in 'model-00002-of-00002.safetensors', which lacks it"));
  WriteIndex(R"("c": "model-00002-of-00002.safetensors", "a": "model-00001-of-00002.safetensors")");
  EXPECT_THAT(read, IsRefused("does not put 'b'"));
  WriteIndex(R"("a": "model.safetensors.index.json")");
  EXPECT_THAT(read, IsRefused("an index where a shard belongs"));
  WriteIndex(kBoth);
  std::filesystem::remove(shard);
  EXPECT_THAT(read, IsRefused("'model-00001-of-00002.safetensors' is missing"));
}

TEST_F(ShardedFolder, IsReadThroughTheCachesLinks) {
  WriteIndex(kBoth);
  const TempFolder cache;
  cache.Write("refs/main", "ab12");
  std::filesystem::create_directories(cache / "snapshots/ab12");
  int count = 0;
  for (const std::string& name : folder_.Contents()) {
    const std::string blob = std::format("blobs/{}", ++count);
    cache.Write(blob, ReadFile(folder_ / name));
    std::filesystem::create_symlink("../../" + blob, cache / ("snapshots/ab12/" + name));
  }
  EXPECT_THAT(NamesIn(Read(cache / "snapshots/ab12")), ElementsAre("a", "b"));
  EXPECT_THAT(NamesIn(Read(cache.path())), ElementsAre("a", "b"));
}

TEST(ModelFolder, PrefersAsHuggingFaceDoesButNeverAnEarlierOutput) {
  const TempFolder folder;
  const auto choice = [&] { return Read(folder.path()).table.notes.at(0); };
  EXPECT_THAT(choice, IsRefused("holds no checkpoint"));
  folder.Write("training_args.bin", "");
  folder.Write("out.safetensors", OneTensor("w", kOurs));
  EXPECT_EQ(choice(), "read 'out.safetensors'");
  std::filesystem::rename(folder / "out.safetensors", folder / "model.safetensors");
  EXPECT_EQ(choice(), "read 'model.safetensors'");
  folder.Write("best.pth", OneTensor("w"));
  EXPECT_EQ(choice(), "read 'best.pth', not 'model.safetensors'");
  folder.Write("last.pth", OneTensor("w"));
  EXPECT_THAT(choice, IsRefused("'best.pth', 'last.pth'"));
  folder.Write("pytorch_model.bin", ReadFile(Fixture("tiny.pt")));
  EXPECT_THAT(choice(), HasSubstr("read 'pytorch_model.bin'"));
  folder.Write("model.safetensors", OneTensor("w"));
  EXPECT_THAT(choice(), HasSubstr("read 'model.safetensors', not 'pytorch_model.bin'"));
}

}  // namespace
}  // namespace pdconv::testing::reading
