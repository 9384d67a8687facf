#include <filesystem>
#include <format>

#include "tests/common/formats/reading.h"
#include "tests/common/formats/safetensors/files.h"

namespace pdconv::testing::reading {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class ShardedFolder : public ::testing::Test {
 protected:
  ShardedFolder() {
    folder_.Write("model-00001-of-00002.safetensors", FileWithOneTensor("a"));
    folder_.Write("model-00002-of-00002.safetensors", FileWithOneTensor("b"));
  }

  std::string WriteIndex(std::string_view pairs, std::string_view start = "") {
    return folder_.Write("model.safetensors.index.json",
                         std::format("{}{{\r\n\"weight_map\": {{{}}}}}\r\n", start, pairs));
  }

  static constexpr std::string_view kBothShards =
      R"("b": "model-00002-of-00002.safetensors", "a": "model-00001-of-00002.safetensors")";
  TempFolder folder_;
};

TEST_F(ShardedFolder, IsReadByItsFolderOrIndex) {
  const std::string index = WriteIndex(kBothShards, "\xEF\xBB\xBF");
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
  WriteIndex(std::format(R"({}, "c": "model-00002-of-00002.safetensors")", kBothShards));
  EXPECT_THAT(read, IsRefused("puts 'c' in 'model-00002-of-00002.safetensors', which lacks it"));
  WriteIndex(R"("c": "model-00002-of-00002.safetensors", "a": "model-00001-of-00002.safetensors")");
  EXPECT_THAT(read, IsRefused("does not put 'b'"));
  WriteIndex(R"("a": "model.safetensors.index.json")");
  EXPECT_THAT(read, IsRefused("an index where a shard belongs"));
  WriteIndex(kBothShards);
  std::filesystem::remove(shard);
  EXPECT_THAT(read, IsRefused("'model-00001-of-00002.safetensors' is missing"));
}

TEST_F(ShardedFolder, IsReadThroughTheCachesLinks) {
  WriteIndex(kBothShards);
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
  folder.Write("out.safetensors", FileWithOneTensor("w", kPdconvMetadata));
  EXPECT_EQ(choice(), "read 'out.safetensors'");
  std::filesystem::rename(folder / "out.safetensors", folder / "model.safetensors");
  EXPECT_EQ(choice(), "read 'model.safetensors'");
  folder.Write("best.pth", FileWithOneTensor("w"));
  EXPECT_EQ(choice(), "read 'best.pth', not 'model.safetensors'");
  folder.Write("last.pth", FileWithOneTensor("w"));
  EXPECT_THAT(choice, IsRefused("'best.pth', 'last.pth'"));
  folder.Write("pytorch_model.bin", ReadFile(TorchFixture("tiny.pt")));
  EXPECT_THAT(choice(), HasSubstr("read 'pytorch_model.bin'"));
  folder.Write("model.safetensors", FileWithOneTensor("w"));
  EXPECT_THAT(choice(), HasSubstr("read 'model.safetensors', not 'pytorch_model.bin'"));
}

}  // namespace
}  // namespace pdconv::testing::reading
