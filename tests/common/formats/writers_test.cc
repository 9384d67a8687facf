#include "common/formats/writers.h"

#include "tests/common/formats/writing.h"
#include "tests/support/errors.h"

namespace pdconv::testing::writers {
namespace {

using ::testing::HasSubstr;

TEST(OutputFormat, ComesFromTheFlagThenTheExtensionThenTheFallback) {
  EXPECT_EQ(ChooseOutputFormat("fluid", "a.pdparams", "v1"), "fluid");
  EXPECT_EQ(ChooseOutputFormat("", "a.safetensors/", "v1"), "safetensors");
  EXPECT_EQ(ChooseOutputFormat("", "a", "v1"), "v1");
  EXPECT_THAT([] { ChooseOutputFormat("", "a.bin"); }, FailsWith(ErrorKind::kUsage, "v2-tar"));
  EXPECT_THAT([] { ChooseOutputFormat("onnx", "a"); }, FailsWith(ErrorKind::kUsage, "paddlenlp"));
  EXPECT_THAT([] { CheckWriteOptions({"v1", 5}); }, FailsWith(ErrorKind::kUsage, "no shards"));
}

TEST(Writers, RefuseAnEntryWithAProblem) {
  const Entry entry = {.name = "q", .problem = "it is quantized"};
  EXPECT_THAT([&] { LayOutEntries({entry}, {"pdparams"}); }, IsRefused("'q': it is quantized"));
}

TEST(Writers, RefuseReservedNames) {
  const std::vector<std::pair<std::string, std::string>> reserved = {
      {"pdparams", "StructuredToParameterName@@"},
      {"pdparams", "UnpackBigParamInfor@@"},
      {"safetensors", "__metadata__"},
      {"v2-tar", "w.protobuf"}};
  for (const auto& pair : reserved) {
    EXPECT_THAT([&] { LayOutEntries({{pair.second, Counting({1})}}, {pair.first}); },
                IsRefused("reserves"));
  }
}

TEST(Writers, RefuseNamesThatCannotBePaths) {
  const std::vector<std::string> names = {"../x",
                                          "/abs",
                                          "a/../b",
                                          ".",
                                          "",
                                          "a//b",
                                          "a/",
                                          std::string("a\0b", 3),
                                          std::string(256, 'x'),
                                          "w",
                                          "w/x/y/z"};
  for (const char* format : {"fluid", "v1", "v2-tar"}) {
    for (const std::string& name : names) {
      const std::vector<Entry> entries = {{"w/x/y", Counting({1})}, {name, Counting({1})}};
      EXPECT_THAT([&] { LayOutEntries(entries, {format}); }, IsRefused("makes a path")) << name;
    }
  }
}

TEST(Writers, NeverStoreUInt16WherePaddleWouldSeeBFloat16) {
  for (const char* format : {"pdparams", "safetensors", "paddlenlp", "fluid"}) {
    const Output output = LayOutEntries({{"w", Zeros(DType::kUInt16, {2})}}, {format});
    const auto& segments = output.files[0].segments;
    EXPECT_EQ(std::ranges::find(segments, "w", &Segment::name)->tensor.dtype(), DType::kInt32);
  }
  const Output torch =
      LayOutEntries({{"w", Zeros(DType::kUInt16, {2})}}, {"safetensors"}, Layout::kTorch);
  EXPECT_THAT(BytesOf(torch.files[0]), HasSubstr(R"("format":"pt"},"w":{"dtype":"U16")"));
}

}  // namespace
}  // namespace pdconv::testing::writers
