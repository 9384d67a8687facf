#include "tests/common/formats/containers/pickles.h"

namespace pdconv::testing::reading {
namespace {

using ::testing::ElementsAre;

TEST(Selection, TakesTheOneTableOfWeights) {
  const std::string layer = PickledDict({{"fc.weight", PickledTensor()}});
  const std::string optimizer =
      PickledDict({{"state", PickledDict({{"m", PickledTensor()}})}, {"param_groups", "]"}});
  for (const std::string& file :
       {PickledDict({{"G", layer}, {"G_opt", optimizer}, {"loss", PickledScalar()}}),
        PickledDict({{"run", PickledDict({{"net", layer}})},
                     {"history", PickledDict({{"loss", PickledVector()}})}}),
        PickledDict({{"fc.weight", PickledTensor()}, {"adam", optimizer}})}) {
    const Checkpoint checkpoint = ReadPickled(file);
    EXPECT_THAT(NamesIn(checkpoint), ElementsAre("fc.weight"));
    EXPECT_THAT(checkpoint.table.notes.back(), ::testing::StartsWith("left out"));
  }
}

TEST(Selection, OffersTheTableThatHoldsAllTheRivals) {
  const std::string layer = PickledDict({{"weight", PickledTensor()}});
  const std::string file =
      PickledDict({{"state", PickledDict({{"layer1", layer}, {"layer2", layer}})}});
  EXPECT_THAT([&] { ReadPickled(file); }, IsRefused("take all with --select 'state'"));
}

TEST(Selection, NeverLeavesOutWhatMayBeWeights) {
  const std::string layer = PickledDict({{"fc.weight", PickledTensor()}});
  for (const std::string& file :
       {PickledDict({{"state_dict", layer}, {"centers", PickledTensor()}}),
        PickledDict({{"model", layer}, {"head", PickledDict({{"bias", PickledVector()}})}}),
        PickledDict(
            {{"model", layer}, {"ema", PickledDict({{"shadow", "(" + PickledTensor() + "l"}})}}),
        PickledDict(
            {{"layer1", PickledDict({{"w", PickledTensor()}})}, {"scale", PickledVector()}})}) {
    EXPECT_THAT([&] { ReadPickled(file); }, IsRefused("more than one table of weights"));
    EXPECT_EQ(ReadPickled(file, {.select = "."}).table.entries.size(), 2);
  }
}

}  // namespace
}  // namespace pdconv::testing::reading
