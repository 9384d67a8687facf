// Tests --upload and --download.

#include <csignal>
#include <filesystem>
#include <format>

#include "common/base/sizes.h"
#include "tests/client/remote/remote_commands.h"
#include "tests/support/daemon.h"

namespace pdconv::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class NoSharedDisk : public ::testing::Test {
 protected:
  NoSharedDisk() { here_.environment = {"PDCONV_SERVER=" + daemon_.address()}; }

  Outcome RunHere(const Words& command) const { return here_.Run(command + Words{"--server", ""}); }

  CliFixture here_;
  TempFolder there_;
  TestDaemon daemon_{there_.path()};
};

TEST_F(NoSharedDisk, ARoundTripIsLikeALocalConversion) {
  const Words convert = Words{"convert", "tiny.pt", "-o", "new/out.pdparams"} + kDecided;
  const Outcome local = RunHere(convert);
  const std::string bytes = here_.Read("new/out.pdparams");
  EXPECT_EQ(here_.Run(convert + kBothWays).err, RunHere(convert).err);

  here_.Write("new/out.pdparams", "an earlier output");
  EXPECT_EQ(here_.Run(convert + kBothWays + Words{"--overwrite"}).out, local.out);
  EXPECT_EQ(here_.Read("new/out.pdparams"), bytes);
  EXPECT_THAT(here_.Contents(), ElementsAre("new", "new/out.pdparams", "tiny.pt"));
  EXPECT_THAT(there_.Contents(), IsEmpty());
  EXPECT_EQ(here_.Run({"inspect", "tiny.pt", "--upload"}).out, RunHere({"inspect", "tiny.pt"}).out);
}

TEST_F(NoSharedDisk, EveryFormatAndEveryFaultLooksAsItDoesLocally) {
  fs::copy(SourcePath("tests/data"), here_ / "data", fs::copy_options::recursive);
  const Words inputs = here_.Contents() + Words{"absent", ".", here_ / "tiny.pt"};
  size_t readable = 0;
  for (const std::string& input : inputs) {
    const Outcome local = RunHere({"inspect", input});
    const Outcome far = here_.Run({"inspect", input, "--upload"});
    EXPECT_EQ(far.code, local.code) << input;
    EXPECT_EQ(far.out, local.out) << input;
    EXPECT_EQ(far.err, local.err);
    readable += local.code == 0 ? 1 : 0;
  }
  EXPECT_GT(readable, 40U);
}

TEST_F(NoSharedDisk, ACacheOfLinksGoesUpAndShardsComeDown) {
  here_.Write("blobs/1", Vectors({"a"}, 'a'));
  here_.Write("blobs/2", Vectors({"b"}, 'b'));
  here_.Write("snapshots/x/model.safetensors.index.json",
              R"({"weight_map": {"a": "one.safetensors", "b": "two.safetensors"}})");
  here_.Write("snapshots/x/empty.txt", "");
  here_.WriteLarge("snapshots/x/flax_model.msgpack", 100 * kMiB);
  fs::create_symlink("../../blobs/1", here_ / "snapshots/x/one.safetensors");
  fs::create_symlink("../../blobs/2", here_ / "snapshots/x/two.safetensors");
  const Words sharded = {"--format", "safetensors", "--max-shard-size", "4", "--overwrite"};
  ASSERT_THAT(RunHere(Words{"convert", "snapshots/x", "-o", "local"} + sharded), Exits(0));

  for (const std::string& input : {std::string("snapshots/x/"), here_ / "snapshots/x",
                                   here_ / "snapshots/x/model.safetensors.index.json"}) {
    EXPECT_THAT(here_.Run(Words{"convert", input, "-o", here_ / "fetched"} + sharded + kBothWays),
                Prints("in 3 files"));
    EXPECT_EQ(here_.ReadFolder("fetched"), here_.ReadFolder("local"));
  }
  EXPECT_LT(BytesWrittenBy(daemon_.process()), 50 * kMiB);
}

TEST_F(NoSharedDisk, ATargetOfAnyKindServesAndTheMapComesBack) {
  ASSERT_THAT(RunHere(Words{"convert", "tiny.pt", "-o", "init.pdparams"} + kDecided), Exits(0));
  const std::string listing = RunHere({"inspect", "init.pdparams", "--json"}).out;
  here_.Write("init.json", listing);
  here_.Write("long.json", listing + std::string(2 * kMiB, ' '));
  for (const std::string target : {"init.pdparams", "init.json", "long.json"}) {
    EXPECT_THAT(here_.Run(Words{"convert", "tiny.pt", "-o", "out.pdparams", "--like", target,
                                "--emit-map", "out.map", "--overwrite"} +
                          kBothWays),
                Exits(0));
    EXPECT_EQ(here_.Read("out.pdparams"), here_.Read("init.pdparams"));
    EXPECT_THAT(here_.Read("out.map"), HasSubstr("fc.weight"));
  }
  EXPECT_THAT(here_.Run(Words{"convert", "tiny.pt", "-o", "dry.pdparams", "--emit-map=dry.map",
                              "--dry-run"} +
                        kBothWays),
              Fails(2, "a dry run downloads nothing"));
  EXPECT_THAT(here_.Run(Words{"verify", "tiny.pt", "out.pdparams", "--upload"} + kDecided),
              Prints("matches"));
}

TEST_F(NoSharedDisk, ANestedTargetGivesTheNamesThatItGivesLocally) {
  const std::string layer = SourcePath("tests/data/formats/layer/");
  const Words convert = {"convert", layer + "dense.pdparams", "--like", layer + "nested.pdparams"};
  ASSERT_THAT(RunHere(convert + Words{"-o", "local.pdparams"}), Exits(0));
  ASSERT_THAT(here_.Run(convert + Words{"-o", "far.pdparams"} + kBothWays), Exits(0));
  EXPECT_EQ(here_.Read("far.pdparams"), here_.Read("local.pdparams"));
}

TEST_F(NoSharedDisk, AMapThatOverlapsTheOutputIsRefusedFirst) {
  const Words convert = Words{"convert", "tiny.pt", "-o", "out.pdparams"} + kDecided;
  fs::create_directory_symlink(".", here_ / "link");
  const Words map = {"--emit-map", "link/out.pdparams"};
  EXPECT_THAT(here_.Run(convert + map + kBothWays), Fails(2, "overlaps"));
  const std::string id = Detach(here_, convert + kBothWays + Words{"--emit-map", "map"});
  EXPECT_THAT(here_.Run(Words{"jobs", "wait", id, "-o", "out.pdparams"} + map),
              Fails(2, "overlaps"));
  EXPECT_FALSE(here_.Has("out.pdparams"));
}

TEST_F(NoSharedDisk, ADownloadNeverReplacesTheInputOrAStrangersFiles) {
  const std::string input = here_.Read("tiny.pt");
  here_.Write("folder/thesis.tex", "precious");
  const Words flags = kDecided + kBothWays + Words{"--overwrite", "--format"};
  EXPECT_THAT(here_.Run(Words{"convert", "tiny.pt", "-o", "tiny.pt"} + flags + Words{"pdparams"}),
              Fails(3, "input"));
  EXPECT_THAT(here_.Run(Words{"convert", "tiny.pt", "-o", "folder"} + flags + Words{"fluid"}),
              Fails(3, "thesis.tex"));
  EXPECT_EQ(here_.Read("tiny.pt"), input);
  EXPECT_THAT(here_.Contents(), ElementsAre("folder", "folder/thesis.tex", "tiny.pt"));
}

TEST_F(NoSharedDisk, ADetachedJobsOutputIsFetchedLater) {
  const Words convert = Words{"convert", "tiny.pt", "-o", "out.pdparams"} + kDecided;
  const std::string id = Detach(here_, convert + kBothWays);
  EXPECT_THAT(here_.Run({"jobs", "wait", id, "-o", "tiny.pt", "--overwrite"}),
              Fails(3, "is the input"));
  EXPECT_THAT(here_.Run({"jobs", "wait", id, "-o", "later.pdparams"}), Prints("'later.pdparams'"));
  ASSERT_THAT(RunHere(convert), Exits(0));
  EXPECT_EQ(here_.Read("later.pdparams"), here_.Read("out.pdparams"));
}

TEST_F(NoSharedDisk, FetchingLaterReplacesNoInputOfTheJobFromAnyFolder) {
  here_.Write("run/model/one.safetensors", Vectors({"a"}));
  here_.Write("run/model/model.safetensors.index.json",
              R"({"weight_map": {"a": "one.safetensors"}})");
  ASSERT_THAT(RunHere({"convert", "run/model", "-o", "target.pdparams"}), Exits(0));
  here_.Write("run/recipe.yaml", "steps: [use: used.yaml]");
  here_.Write("run/used.yaml", "steps: []");
  const std::string id =
      Detach(here_, Words{"convert", "run/model", "-o", "out.pdparams", "--recipe",
                          "run/recipe.yaml", "--like", "target.pdparams"} +
                        kBothWays);
  CliFixture elsewhere;
  elsewhere.environment = here_.environment;
  for (const char* input :
       {"run/model/one.safetensors", "run/recipe.yaml", "run/used.yaml", "target.pdparams"}) {
    EXPECT_THAT(elsewhere.Run({"jobs", "wait", id, "-o", here_ / input, "--overwrite"}),
                Fails(3, "is the input"));
  }
  const std::string earlier = here_.Write("run/model/out.pdparams", "an earlier output");
  EXPECT_THAT(elsewhere.Run({"jobs", "wait", id, "-o", earlier, "--overwrite"}), Prints("wrote"));
}

TEST_F(NoSharedDisk, ADownloadWithNoListOfInputsStillGuardsItsSource) {
  here_.Write("model/model.safetensors", Vectors({"a"}));
  const std::string id = Detach(here_, Words{"convert", "model", "-o", "out.pdparams"} + kBothWays);
  ASSERT_THAT(here_.Run({"jobs", "wait", id}), Exits(0));
  // Release 0.1.0 stored no such list.
  ASSERT_TRUE(fs::remove(std::format("{}/transfers/download-{}/inputs", daemon_.state(), id)));
  EXPECT_THAT(here_.Run({"jobs", "wait", id, "-o", "model/model.safetensors", "--overwrite"}),
              Fails(3, "is the input"));
}

TEST_F(NoSharedDisk, ARecipeNeverUsesAFileOfTheDaemons) {
  there_.Write("used.yaml", "steps: [keep: '*']");
  here_.Write("recipe.yaml", "steps: [use: used.yaml]");
  EXPECT_THAT(
      here_.Run(Words{"convert", "tiny.pt", "-o", "out.pdparams", "--recipe", "recipe.yaml"} +
                kBothWays),
      Fails(3, "cannot open 'used.yaml'"));
}

TEST_F(NoSharedDisk, AConversionAfterADryRunDoesNotUploadAgain) {
  here_.WriteLarge("large.safetensors", 16 * kMiB);
  EXPECT_THAT(here_.Run(kConvertLarge + kBothWays + Words{"--dry-run"}), Exits(0));
  const uint64_t before = BytesWrittenBy(daemon_.process());
  EXPECT_GT(before, 16 * kMiB);
  EXPECT_THAT(here_.Run(kConvertLarge + kBothWays + Words{"--drop", "large"}), Exits(0));
  EXPECT_LT(BytesWrittenBy(daemon_.process()) - before, 4 * kMiB);
  EXPECT_TRUE(Eventually([&] { return fs::is_empty(daemon_.state() + "/transfers"); }));
}

TEST_F(NoSharedDisk, AnInputThatChangedUnnoticedIsUploadedAgain) {
  // A smaller file would travel in the offer, which no later command uses.
  here_.WriteLarge("large.safetensors", 4 * kMiB);
  ASSERT_THAT(here_.Run(kConvertLarge + kBothWays + Words{"--dry-run"}), Exits(0));
  const auto modified = fs::last_write_time(here_ / "large.safetensors");
  std::string bytes = here_.Read("large.safetensors");
  bytes.replace(bytes.size() - 2 * kMiB, 7, "changed");
  fs::last_write_time(here_.Write("large.safetensors", bytes), modified);
  ASSERT_THAT(here_.Run(kConvertLarge + kBothWays), Exits(0));
  EXPECT_TRUE(here_.Read("out.safetensors").contains("changed"));
}

TEST_F(NoSharedDisk, TransfersResumeAfterTheDaemonIsKilled) {
  constexpr uint64_t kSize = 256 * kMiB;
  here_.WriteLarge("large.safetensors", kSize);
  const auto convert = here_.Start(kConvertLarge + kBothWays);
  ASSERT_TRUE(Eventually([&] { return BytesWrittenBy(daemon_.process()) > kSize / 2; }));
  daemon_.Stop(SIGKILL);
  daemon_.Start();
  ASSERT_TRUE(Eventually([&] { return BytesWrittenBy(*convert) > kSize / 8; }));
  daemon_.Stop(SIGKILL);
  EXPECT_FALSE(here_.Has("out.safetensors"));
  daemon_.Start();
  ASSERT_EQ(convert->Wait(), 0) << convert->err();

  ASSERT_THAT(RunHere({"convert", "large.safetensors", "-o", "local.safetensors"}), Exits(0));
  EXPECT_THAT(RunProgram({"cmp", here_ / "out.safetensors", here_ / "local.safetensors"}),
              Exits(0));
}

// These tests have a small input that unpacks to `kUnpacked` bytes.
class PackedInput : public ::testing::Test {
 protected:
  static constexpr uint64_t kUnpacked = 16 * kMiB;

  void SetUp() override {
    here_.WriteLarge("large.safetensors", kUnpacked);
    ASSERT_THAT(here_.Run({"convert", "large.safetensors", "-o", "in.tar", "--format", "v2-tar"}),
                Exits(0));
    ASSERT_THAT(RunProgram({"gzip", here_ / "in.tar"}), Exits(0));
  }

  Outcome Convert(const TestDaemon& daemon, const Words& flags) const {
    return here_.Run(
        Words{"convert", "in.tar.gz", "-o", "out.pdparams", "--server", daemon.address()} + flags);
  }

  CliFixture here_;
};

TEST_F(PackedInput, IsNotUnpackedPastTheTransferQuota) {
  TestDaemon daemon(here_.path(), {"--transfer-quota", "4MiB"});
  EXPECT_THAT(Convert(daemon, kBothWays), Fails(3, "quota"));
  EXPECT_LT(BytesWrittenBy(daemon.process()), 4 * kMiB);
}

TEST_F(PackedInput, CountsAgainstTheQuotaTogetherWithItsOutput) {
  EXPECT_THAT(Convert(TestDaemon(here_.path(), {"--transfer-quota", "24MiB"}), kBothWays),
              Fails(3, "quota"));
  EXPECT_THAT(Convert(TestDaemon(here_.path(), {"--transfer-quota", "40MiB"}), kBothWays),
              Exits(0));
}

TEST_F(PackedInput, IsNotUnpackedToDiskForAJobThatIsDone) {
  TestDaemon daemon(here_.path());
  ASSERT_THAT(Convert(daemon, {"--skip-done"}), Prints("wrote"));
  const uint64_t before = BytesWrittenBy(daemon.process());
  EXPECT_THAT(Convert(daemon, {"--skip-done"}), Prints("up to date"));
  EXPECT_LT(BytesWrittenBy(daemon.process()) - before, kUnpacked / 4);
}

}  // namespace
}  // namespace pdconv::testing
