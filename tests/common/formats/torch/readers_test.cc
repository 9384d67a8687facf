// Tests with files that real PyTorch wrote. tests/data/torch/make_fixtures.py makes them.
#include <filesystem>
#include <random>

#include "common/storage/bytes/checksummed_source.h"
#include "tests/common/formats/reading.h"

namespace pdconv::testing::reading {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Container {
  std::string file;
  std::string format;
};

void PrintTo(const Container& container, std::ostream* out) { *out << container.file; }

class TorchContainer : public ::testing::TestWithParam<Container> {};

TEST_P(TorchContainer, HoldsTheStateDictInItsOrder) {
  const Checkpoint checkpoint = Read(TorchFixture(GetParam().file));
  EXPECT_EQ(checkpoint.format, GetParam().format);
  EXPECT_EQ(checkpoint.table.layout, Layout::kTorch);
  ExpectSameTensors(checkpoint, Read(TorchFixture("tiny.safetensors")));
  EXPECT_THAT(NamesIn(checkpoint),
              ElementsAre("embed.weight", "conv.weight", "conv.bias", "bn.weight", "bn.bias",
                          "bn.running_mean", "bn.running_var", "bn.num_batches_tracked",
                          "fc.weight", "fc.bias"));
}

INSTANTIATE_TEST_SUITE_P(
    All, TorchContainer,
    ::testing::Values(Container{"tiny.pt", "torch-zip"}, Container{"protocol5.pt", "torch-zip"},
                      Container{"deflated.pt", "torch-zip"}, Container{"numpy.pt", "torch-zip"},
                      Container{"big_endian.pt", "torch-zip"}, Container{"module.pt", "torch-zip"},
                      Container{"training.pt", "torch-zip"}, Container{"script.pt", "torchscript"},
                      Container{"legacy1.pt", "torch-legacy"},
                      Container{"legacy2.pt", "torch-legacy"},
                      Container{"legacy_module.pt", "torch-legacy"},
                      Container{"tar.pt", "torch-tar"}, Container{"plain.pkl", "torch-pickle"},
                      Container{"dcp", "torch-dcp"}));

TEST(Torch, ReadsEveryViewAndDType) {
  const Checkpoint views = Read(TorchFixture("views.pt"));
  ExpectSameTensors(views, Read(TorchFixture("views.safetensors")));
  EXPECT_THAT(ValuesOf(EntryNamed(views, "sliced").tensor),
              ElementsAre(6, 8, 10, 12, 14, 16, 18, 20, 22));
  EXPECT_TRUE(EntryNamed(views, "tied").tensor.SameView(EntryNamed(views, "base").tensor));
}

TEST(Torch, NamesRootsThatAreNoDicts) {
  EXPECT_THAT(NamesIn(Read(TorchFixture("bare.pt"))), ElementsAre("tensor"));
  EXPECT_THAT(NamesIn(Read(TorchFixture("list.pt"))), ElementsAre("0", "1"));
}

TEST(Torch, TakesLayersFromClassesAlone) {
  for (const char* file : {"module.pt", "legacy_module.pt", "script.pt"}) {
    const Checkpoint module = Read(TorchFixture(file));
    EXPECT_EQ(EntryNamed(module, "fc.weight").layer, LayerKind::kLinear) << file;
    EXPECT_EQ(EntryNamed(module, "embed.weight").layer, LayerKind::kEmbedding) << file;
    EXPECT_EQ(EntryNamed(module, "conv.weight").layer, LayerKind::kConvolution) << file;
    EXPECT_EQ(EntryNamed(module, "bn.running_var").layer, LayerKind::kBatchNorm) << file;
  }
  EXPECT_EQ(EntryNamed(Read(TorchFixture("tiny.pt")), "fc.weight").layer, LayerKind::kUnknown);
}

TEST(Torch, SaysWhatItTookFromATrainingCheckpointAndRunsNothing) {
  EXPECT_THAT(Read(TorchFixture("training.pt")).table.notes,
              ElementsAre("took the weights from 'state_dict' (10 tensors)",
                          "left out what is not model weights: 'opt' (21 tensors), 3 tensors at "
                          "the top, such as 'losses'"));
  // The file holds an object whose unpickling would create this folder.
  EXPECT_FALSE(std::filesystem::exists("ran"));
  EXPECT_THAT(NamesIn(Read(TorchFixture("training.pt"), {.everything = true})),
              ::testing::IsSupersetOf({"best", "state_dict.fc.bias", "opt.state.0.exp_avg"}));
}

TEST(Torch, NeedsASelectionBetweenWeightsAndTheirAverage) {
  EXPECT_THAT([] { Read(TorchFixture("ema.pt")); },
              IsRefused("--select 'model' or --select 'ema'"));
  EXPECT_THAT(NamesIn(Read(TorchFixture("ema.pt"), {.select = "ema"})),
              ElementsAre("weight", "bias"));
  EXPECT_THAT(NamesIn(Read(TorchFixture("ema.pt"), {.select = "model.conv"})),
              ElementsAre("weight", "bias"));
  EXPECT_EQ(Read(TorchFixture("ema.pt"), {.select = "."}).table.entries.size(), 12);
  EXPECT_THAT([] { Read(TorchFixture("ema.pt"), {.select = "mode"}); },
              IsRefused("no tensors under 'mode'; it has 'model' (10 tensors), 'ema' (2 tensors)"));
}

TEST(Torch, ListsWhatCannotBeConvertedWithItsProblem) {
  const Checkpoint unusable = Read(TorchFixture("unusable.pt"));
  EXPECT_EQ(EntryNamed(unusable, "plain").problem, "");
  for (const auto& [name, cause] : {std::pair{"meta", "meta device"},
                                    {"quantized", "qint8"},
                                    {"coo", "sparse"},
                                    {"csr", "sparse"},
                                    {"packed", "float4_e2m1fn_x2"}}) {
    EXPECT_THAT(EntryNamed(unusable, name).problem, HasSubstr(cause));
    EXPECT_THAT(EntryNamed(unusable, name).tensor.shape(), ElementsAre(2, 3)) << name;
  }
  EXPECT_THAT(EntryNamed(unusable, "lazy").problem, HasSubstr("never ran"));
  EXPECT_THAT(EntryNamed(Read(TorchFixture("skip_data.pt")), "w").problem, HasSubstr("skip_data"));
  EXPECT_THAT(EntryNamed(Read(TorchFixture("dtensor_rank.pt")), "fc.weight").problem,
              HasSubstr("one rank's part"));
}

TEST(Torch, RefusesFilesWithoutWholeWeights) {
  for (const auto& [file, cause] : {std::pair{"optimizer.pt", "optimizer's state"},
                                    {"frozen.pt", "frozen"},
                                    {"zero_rank.pt", "zero_to_fp32.py"},
                                    {"megatron_rank.pt", "Megatron"},
                                    {"dcp/__0_0.distcp", "pass the folder"},
                                    {"dcp/.metadata", "pass the folder"}}) {
    EXPECT_THAT([&] { Read(TorchFixture(file)); }, IsRefused(cause)) << file;
  }
  EXPECT_THAT([] { ReadBytesAsFile(ReadFile(TorchFixture("dcp/__0_0.distcp"))); },
              IsRefused("several archives end to end"));
  EXPECT_THAT([] { ReadBytesAsFile("version https://git-lfs.github.com/spec/v1\nsize 9\n"); },
              IsRefused("git lfs pull"));
  EXPECT_THAT([] { ReadBytesAsFile("\n<!DOCTYPE html>"); }, IsRefused("web page"));
  EXPECT_THAT([] { ReadBytesAsFile(""); }, IsRefused("empty"));
}

TEST(Torch, RefusesARankByItsNameOnlyIfThereAreOthers) {
  const TempFolder folder;
  const std::string weights = ReadFile(TorchFixture("tiny.pt"));
  for (const auto& [first, second] : {std::pair{"consolidated.00.pth", "consolidated.01.pth"},
                                      {"mp_rank_00/model.pt", "mp_rank_01/model.pt"}}) {
    const std::string path = folder.Write(first, weights);
    EXPECT_EQ(Read(path).table.entries.size(), 10);
    folder.Write(second, weights);
    EXPECT_THAT([&] { Read(path); }, IsRefused("one rank's part"));
  }
}

TEST(Torch, RefusesARankInAnyContainerAndFromWithinItsFolder) {
  const TempFolder folder;
  for (const char* file : {"tiny.pt", "plain.pkl", "tiny.safetensors"}) {
    const std::string weights = ReadFile(TorchFixture(file));
    EXPECT_THAT([&] { Read(folder.Write("consolidated.01.x", weights)); }, IsRefused("one rank's"));
    folder.Write("mp_rank_01/model", weights);
    Inputs within(FileSystem().At(folder / "mp_rank_01"));
    EXPECT_THAT([&] { ReadCheckpoint("model", {}, within); }, IsRefused("one rank's"));
  }
}

// Checks every checksum under a source, as a job does before it publishes.
void VerifySource(const Source& source) {
  VerifyChecksum(source);
  source.ForEachDependency(VerifySource);
}

std::vector<std::string> ReadAndVerify(const std::string& bytes) {
  std::vector<std::string> contents;
  for (const Entry& entry : ReadBytesAsFile(bytes).table.entries) {
    if (!entry.problem.empty()) Refuse("{}", entry.problem);
    for (const Piece& piece : entry.tensor.pieces()) VerifySource(*piece.source);
    if (entry.tensor.byte_count() < 1 << 20) contents.push_back(entry.name + BytesOf(entry.tensor));
  }
  return contents;
}

// Flips one random bit, and returns whether the file is then refused. If it is not, `contents` is
// set to what was read.
bool RefusesFlippedBit(std::string bytes, std::mt19937& random,
                       std::vector<std::string>& contents) {
  char& byte = bytes[random() % bytes.size()];
  byte = static_cast<char>(byte ^ 1 << random() % 8);
  try {
    contents = ReadAndVerify(bytes);
    return false;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kInvalid) << error.what();
    return true;
  }
}

TEST(Torch, NoFlippedBitInAZipChangesWhatIsRead) {
  std::mt19937 random(1);
  for (const char* file : {"tiny.pt", "deflated.pt", "big_endian.pt"}) {
    const std::string bytes = ReadFile(TorchFixture(file));
    const std::vector<std::string> expected = ReadAndVerify(bytes);
    int refusals = 0;
    for (int trial = 0; trial < 300; ++trial) {
      std::vector<std::string> contents = expected;
      refusals += RefusesFlippedBit(bytes, random, contents) ? 1 : 0;
      ASSERT_TRUE(contents == expected) << file << ", trial " << trial;
    }
    EXPECT_GT(refusals, 100);
  }
}

TEST(Torch, AFlippedBitWithoutAChecksumIsAtWorstRefused) {
  std::mt19937 random(2);
  for (const char* file : {"legacy1.pt", "legacy_module.pt", "tar.pt", "plain.pkl"}) {
    const std::string bytes = ReadFile(TorchFixture(file));
    std::vector<std::string> contents;
    int refusals = 0;
    for (int trial = 0; trial < 300; ++trial) {
      refusals += RefusesFlippedBit(bytes, random, contents) ? 1 : 0;
    }
    EXPECT_GT(refusals, 0);
  }
}

}  // namespace
}  // namespace pdconv::testing::reading
