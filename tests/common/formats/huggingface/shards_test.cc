#include "tests/common/formats/writing.h"

namespace pdconv::testing::writers {
namespace {

using ::testing::ElementsAre;

TEST(Shards, AreFilledInOrderAndIndexed) {
  const std::vector<Entry> entries = {
      {"a", Counting({2})}, {"b", Counting({2})}, {"big", Counting({9})}, {"c", Counting({1})}};
  const Output output = LayOutEntries(entries, {"pdparams", 16});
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
  EXPECT_THAT(PathsOf(LayOutEntries(entries, {"safetensors", 56})),
              ElementsAre("model.safetensors"));
}

}  // namespace
}  // namespace pdconv::testing::writers
