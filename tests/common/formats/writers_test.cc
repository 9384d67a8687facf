#include "common/formats/writers.h"

#include "common/formats/containers/tar/tar_reader.h"
#include "tests/support/errors.h"
#include "tests/support/outputs.h"

namespace pdconv::testing::writers {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

Output LaidOut(std::vector<Entry> entries, const WriteOptions& options,
               Layout layout = Layout::kPaddle) {
  Table table = {layout, std::move(entries)};
  Inputs inputs;
  return LayOut(table, options, inputs);
}

std::vector<std::string> PathsOf(const Output& output) {
  std::vector<std::string> paths;
  paths.reserve(output.files.size());
  for (const OutputFile& file : output.files) paths.push_back(file.path);
  return paths;
}

Tensor Zeros(DType dtype, const Shape& shape) {
  return Tensor::Strided(MemorySource(std::string(16, '\0')), dtype, shape,
                         std::vector<int64_t>(shape.size()));
}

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
  EXPECT_THAT([&] { LaidOut({entry}, {"pdparams"}); }, IsRefused("'q': it is quantized"));
}

TEST(Writers, RefuseReservedNames) {
  const std::vector<std::pair<std::string, std::string>> reserved = {
      {"pdparams", "StructuredToParameterName@@"},
      {"pdparams", "UnpackBigParamInfor@@"},
      {"safetensors", "__metadata__"},
      {"v2-tar", "w.protobuf"}};
  for (const auto& pair : reserved) {
    EXPECT_THAT([&] { LaidOut({{pair.second, Counting({1})}}, {pair.first}); },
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
      EXPECT_THAT([&] { LaidOut(entries, {format}); }, IsRefused("makes a path")) << name;
    }
  }
}

TEST(Writers, NeverStoreUInt16WherePaddleWouldSeeBFloat16) {
  for (const char* format : {"pdparams", "safetensors", "paddlenlp", "fluid"}) {
    const Output output = LaidOut({{"w", Zeros(DType::kUInt16, {2})}}, {format});
    const auto& segments = output.files[0].segments;
    EXPECT_EQ(std::ranges::find(segments, "w", &Segment::name)->tensor.dtype(), DType::kInt32);
  }
  const Output torch =
      LaidOut({{"w", Zeros(DType::kUInt16, {2})}}, {"safetensors"}, Layout::kTorch);
  EXPECT_THAT(BytesOf(torch.files[0]), HasSubstr(R"("format":"pt"},"w":{"dtype":"U16")"));
}

TEST(Pdparams, SpellsHugeSizesInEightBytes) {
  const Output output = LaidOut({{"w", Zeros(DType::kFloat32, {1LL << 31})}}, {"pdparams"});
  const std::string& literal = output.files[0].segments[0].literal;
  EXPECT_THAT(literal, HasSubstr(std::string("\x8a\x08\0\0\0\x80\0\0\0\0", 10)));
  EXPECT_TRUE(literal.ends_with(std::string("\x8e\0\0\0\0\2\0\0\0", 9)));
}

TEST(Pdparams, SpellsSharedThingsOnce) {
  const Output output = LaidOut({{"a", Counting({2, 3})}, {"b", Counting({2, 3})}}, {"pdparams"});
  EXPECT_LT(output.files[0].segments[1].literal.size(), 32);
}

TEST(SafetensorsWriter, AlignsEveryTensor) {
  const Output output = LaidOut({{"flag", Zeros(DType::kBool, {3})},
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

TEST(Shards, AreFilledInOrderAndIndexed) {
  const std::vector<Entry> entries = {
      {"a", Counting({2})}, {"b", Counting({2})}, {"big", Counting({9})}, {"c", Counting({1})}};
  const Output output = LaidOut(entries, {"pdparams", 16});
  EXPECT_THAT(
      PathsOf(output),
      ElementsAre("model_state-00001-of-00003.pdparams", "model_state-00002-of-00003.pdparams",
                  "model_state-00003-of-00003.pdparams", "model_state.pdparams.index.json"));
  EXPECT_EQ(BytesOf(output.files.back()), R"({
  "metadata": {"total_size": 56},
  "weight_map": {
    "a": "model_state-00001-of-00003.pdparams",
    "b": "model_state-00001-of-00003.pdparams",
    "big": "model_state-00002-of-00003.pdparams",
    "c": "model_state-00003-of-00003.pdparams"
  }
}
)");
  EXPECT_THAT(PathsOf(LaidOut(entries, {"safetensors", 56})), ElementsAre("model.safetensors"));
}

TEST(V2Tar, SpellsASizePast8GiBInBinary) {
  const Output output = LaidOut({{"w", Zeros(DType::kFloat32, {1LL << 32})}}, {"v2-tar"});
  const std::string& header = output.files[0].segments[0].literal;
  EXPECT_TRUE(IsTar(header));
  EXPECT_EQ(header.substr(124, 12), std::string("\x80\0\0\0\0\0\0\4\0\0\0\x10", 12));
}

TEST(PaddleNlpWriter, CarriesTheTokenizerAndAConfigInTheWeightsType) {
  const TempFolder model;
  model.Write("config.json",
              R"({"range": [-Infinity, NaN], "a": "\", NaN", "torch_dtype": "float32"})");
  model.Write("vocab.txt", "[PAD]\n");
  model.Write("README.md", "");
  const Output output = LaidOut({{"w", Zeros(DType::kBFloat16, {9})}, {"norm", Counting({1})}},
                                {.format = "paddlenlp", .model_folder = model.path()});
  ASSERT_THAT(PathsOf(output), ElementsAre("model.safetensors", "config.json", "vocab.txt"));
  EXPECT_THAT(BytesOf(output.files[0]), HasSubstr(R"("w":{"dtype":"U16")"));
  EXPECT_THAT(BytesOf(output.files[1]), HasSubstr(R"("dtype": "bfloat16")"));
  EXPECT_THAT(BytesOf(output.files[1]), HasSubstr("[-Infinity,NaN],\n  \"a\": \"\\\", NaN\""));
  EXPECT_THAT(BytesOf(output.files[1]), Not(HasSubstr("float32")));
  EXPECT_EQ(BytesOf(output.files[2]), "[PAD]\n");
}

// The files that a recipe's fields make of `model`, by name.
std::map<std::string, std::string> AdaptedFiles(const TempFolder& model) {
  Table table{.layout = Layout::kPaddle, .entries = {{"w", Counting({1})}}};
  table.config_fields = {{"kind", "b"}, {"list", "[true]"}};
  table.tokenizer_defaults = {{"pad_token", "[PAD]"}, {"side", "left"}};
  Inputs inputs;
  std::map<std::string, std::string> files;
  for (const OutputFile& file :
       LayOut(table, {.format = "paddlenlp", .model_folder = model.path()}, inputs).files) {
    files[file.path] = BytesOf(file);
  }
  return files;
}

TEST(PaddleNlpWriter, WritesARecipesFieldsAndAdaptsTheTokenizer) {
  const TempFolder model;
  model.Write("config.json", "\xef\xbb\xbf{\"kind\": \"a\"}\r\n");
  EXPECT_EQ(AdaptedFiles(model)["config.json"],
            "{\n  \"kind\": \"b\",\n  \"dtype\": \"float32\",\n  \"list\": [true]\n}\n");
  EXPECT_FALSE(AdaptedFiles(model).contains("tokenizer_config.json"));

  model.Write("tokenizer.model", "pieces");
  model.Write("tokenizer_config.json", R"({"tokenizer_class": "Own", "side": "right",
      "chat_template": [{"name": "default", "template": "A"}, {"name": "b", "template": "B"}]})");
  EXPECT_EQ(AdaptedFiles(model)["sentencepiece.bpe.model"], "pieces");
  EXPECT_THAT(AdaptedFiles(model)["tokenizer_config.json"],
              ::testing::AllOf(HasSubstr("Own"), HasSubstr("right"), HasSubstr("[PAD]"),
                               HasSubstr(R"("chat_template": "A")")));

  model.Write("tokenizer.json", "{}");
  model.Write("chat_template.jinja", "C\n");
  model.Write("special_tokens_map.json", R"({"unk_token": "?"})");
  EXPECT_THAT(AdaptedFiles(model)["tokenizer_config.json"],
              ::testing::AllOf(HasSubstr("PretrainedTokenizerFast"), Not(HasSubstr("[PAD]")),
                               HasSubstr(R"("chat_template": "C\n")")));

  model.Write("tokenizer_config.json", "{");
  EXPECT_THAT([&] { AdaptedFiles(model); }, IsRefused("tokenizer_config.json' is not a JSON"));
}

}  // namespace
}  // namespace pdconv::testing::writers
