#include "common/job/plan_target.h"

#include <gmock/gmock.h>

#include <format>

#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace pdconv::testing {
namespace {

using ::testing::ElementsAre;

TEST(TargetListing, IsReadAsPeopleSaveIt) {
  const std::string text =
      "\xef\xbb\xbf\r\n"
      R"({"tensors": [
      {"shape": [2, 3], "name": "w", "dtype": "bfloat16", "internal_name": "linear_0.w_0"},
      {"name": "s", "dtype": "int64", "shape": [], "steps": ["name"]}], "format": "pdparams"})";
  const TempFolder folder;
  for (const TextFile& file : {TextFile{"t.json", text}, TextFile{folder.Write("t", text)}}) {
    Inputs inputs;
    const Target target = ReadTarget(file, inputs);
    ASSERT_EQ(target.keys.size(), 2);
    EXPECT_EQ(target.keys[0].paddle_class, PaddleClass::kLinear);
    EXPECT_EQ(target.keys[0].dtype, DType::kBFloat16);
    EXPECT_THAT(target.keys[0].shape, ElementsAre(2, 3));
    EXPECT_EQ(target.keys[1].name, "s");
  }
}

TEST(TargetListing, IsRefusedIfDamaged) {
  const std::string good = R"({"name": "w", "dtype": "bool", "shape": []})";
  for (const auto& [tensors, fault] : std::vector<std::pair<std::string, std::string>>{
           {"", "holds no tensors"},
           {std::format("{0},{0}", good), "lists 'w' twice"},
           {good + ", 7", "tensor 2 of its list lacks"},
           {R"({"name": "w", "shape": []})", "lacks a name, a dtype or a shape"},
           {R"({"name": "w", "dtype": "bool", "shape": [-1]})", "not a short list"},
           {R"({"name": "w", "dtype": "real", "shape": []})", "unknown dtype 'real'"},
           {"{", "JSON is damaged"}}) {
    Inputs inputs;
    const TextFile file{"t.json", std::format(R"({{"tensors": [{}]}})", tensors)};
    EXPECT_THAT([&] { ReadTarget(file, inputs); }, IsRefused(fault));
  }
}

TEST(TargetListing, IsRefusedInEachFormatThatOnlyTorchWrites) {
  for (const char* format : {"torch-zip", "torch-legacy", "torch-pickle", "torch-tar", "torch-dcp",
                             "torchscript", "torch7", "torch7-ascii"}) {
    Inputs inputs;
    const TextFile file{"t.json", std::format(R"({{"format": "{}", "tensors": []}})", format)};
    EXPECT_THAT([&] { ReadTarget(file, inputs); }, IsRefused("not Paddle")) << format;
  }
}

}  // namespace
}  // namespace pdconv::testing
