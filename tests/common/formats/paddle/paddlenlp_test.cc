#include <map>

#include "tests/common/formats/writing.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace pdconv::testing::writers {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

TEST(PaddleNlpWriter, CarriesTheTokenizerAndAConfigInTheWeightsType) {
  const TempFolder model;
  model.Write("config.json",
              R"({"range": [-Infinity, NaN], "a": "\", NaN", "torch_dtype": "float32"})");
  model.Write("vocab.txt", "[PAD]\n");
  model.Write("README.md", "");
  const Output output =
      LayOutEntries({{"w", Zeros(DType::kBFloat16, {9})}, {"norm", Counting({1})}},
                    {.format = "paddlenlp", .model_folder = model.path()});
  ASSERT_THAT(PathsOf(output), ElementsAre("model.safetensors", "config.json", "vocab.txt"));
  EXPECT_THAT(BytesOf(output.files[0]), HasSubstr(R"("w":{"dtype":"U16")"));
  EXPECT_THAT(BytesOf(output.files[1]), HasSubstr(R"("dtype": "bfloat16")"));
  EXPECT_THAT(BytesOf(output.files[1]), HasSubstr("[-Infinity,NaN],\n  \"a\": \"\\\", NaN\""));
  EXPECT_THAT(BytesOf(output.files[1]), Not(HasSubstr("float32")));
  EXPECT_EQ(BytesOf(output.files[2]), "[PAD]\n");
}

// Lays out a model whose recipe sets some fields, and returns the content of each file by name.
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
