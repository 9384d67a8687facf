#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "common/base/sizes.h"
#include "tests/client/cli_fixture.h"
#include "tests/support/daemon.h"

namespace pdconv::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const Words kWatchSteps = {"watch", "step-{n}.pt", "-o", "out-{n}.safetensors"};
const Words kShortInterval = {"--interval", "0.02"};
const Words kOnce = kShortInterval + Words{"--once"};

class Watch : public ::testing::TestWithParam<bool> {
 protected:
  Watch() {
    if (GetParam())
      here_.environment = {"PDCONV_SERVER=" + daemon_.emplace(here_.path()).address()};
  }

  void SaveCheckpoint(const std::string& name, char fill) const {
    here_.Write(name, Vectors({"v"}, fill));
  }

  bool HasOutput(const std::string& name, char fill) const {
    return here_.Has(name) && here_.Read(name).ends_with(std::string(4, fill));
  }
  bool WaitForOutput(const std::string& name, char fill) const {
    return Eventually([&] { return HasOutput(name, fill); });
  }
  static bool WaitForMessage(const Process& watch, const std::string& text) {
    return Eventually([&] { return watch.err().contains(text); });
  }

  CliFixture here_;
  std::optional<TestDaemon> daemon_;
};

INSTANTIATE_TEST_SUITE_P(Cli, Watch, ::testing::Bool(),
                         [](const auto& info) { return info.param ? "Daemon" : "InProcess"; });

TEST_P(Watch, ConvertsEachCheckpointOnceAndAgainIfRewritten) {
  SaveCheckpoint("step-1.pt", 'a');
  SaveCheckpoint("step-1.tmp.pt", 'x');
  const auto watch = here_.Start(kWatchSteps + kShortInterval);
  ASSERT_TRUE(WaitForOutput("out-1.safetensors", 'a'));
  SaveCheckpoint("step-2.pt", 'b');
  ASSERT_TRUE(WaitForOutput("out-2.safetensors", 'b'));
  SaveCheckpoint("step-1.pt", 'c');
  ASSERT_TRUE(WaitForOutput("out-1.safetensors", 'c'));
  watch->Signal(SIGTERM);
  EXPECT_EQ(watch->Wait(), 0);
  EXPECT_EQ(std::ranges::count(watch->out(), '\n'), 3) << watch->out();

  SaveCheckpoint("step-2.pt", 'd');
  const Outcome restarted = here_.Run(kWatchSteps + kOnce);
  EXPECT_THAT(restarted, Prints("'out-1.safetensors' is up to date"));
  EXPECT_THAT(restarted, Prints("wrote 'out-2.safetensors'"));
  EXPECT_TRUE(HasOutput("out-2.safetensors", 'd'));
}

TEST_P(Watch, TheLastCheckpointIsConvertedOnSigterm) {
  SaveCheckpoint("step-1.pt", 'a');
  const auto watch = here_.Start(kWatchSteps + Words{"--interval", "1"});
  ASSERT_TRUE(WaitForOutput("out-1.safetensors", 'a'));
  SaveCheckpoint("step-2.pt", 'b');
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  SaveCheckpoint("step-10.pt", 'c');
  watch->Signal(SIGTERM);
  EXPECT_EQ(watch->Wait(), 0);
  EXPECT_THAT(watch->out(), ::testing::ContainsRegex("out-10.*\n.*out-2"));
  EXPECT_TRUE(HasOutput("out-10.safetensors", 'c'));
}

TEST_P(Watch, SigtermFinishesTheRunningConversionButSigintCancelsIt) {
  here_.WriteLarge("step-1.pt", kGiB);
  for (const auto& [signal, code] : {std::pair{SIGINT, 130}, {SIGTERM, 0}}) {
    const auto watch = here_.Start(kWatchSteps + kShortInterval + Words{"--recipe", "identity"});
    ASSERT_TRUE(Eventually([&] { return here_.HasStaging(); }));
    watch->Signal(signal);
    EXPECT_EQ(watch->Wait(), code);
    EXPECT_EQ(here_.Has("out-1.safetensors"), code == 0);
    EXPECT_FALSE(here_.HasStaging());
  }
}

TEST_P(Watch, BadAndDeletedCheckpointsAreReportedOnceAndStopNothing) {
  here_.Write("step-1.pt", "not a checkpoint");
  here_.Write("step-2.pt", Vectors({"v"}).substr(0, 20));
  here_.Write("step-3.pt", "");
  const auto watch = here_.Start(kWatchSteps + kShortInterval);
  ASSERT_TRUE(WaitForMessage(*watch, "'step-3.pt' is not converted"));
  std::filesystem::remove(here_ / "step-3.pt");
  EXPECT_TRUE(WaitForMessage(*watch, "'step-3.pt' was deleted"));
  SaveCheckpoint("step-2.pt", 'b');
  EXPECT_TRUE(WaitForOutput("out-2.safetensors", 'b'));
  watch->Signal(SIGTERM);
  EXPECT_EQ(watch->Wait(), 3);
  const std::string log = watch->err();
  EXPECT_THAT(log, HasSubstr("1 of 2 checkpoints not converted"));
  EXPECT_THAT(log, HasSubstr("'step-1.pt' is not"));
  EXPECT_EQ(log.find("'step-1.pt' is not"), log.rfind("'step-1.pt' is not"));
}

TEST_P(Watch, AFailureIsTriedAgainWhenAFileOfTheMappingAppears) {
  SaveCheckpoint("step-1.pt", 'a');
  const auto watch = here_.Start(kWatchSteps + kShortInterval +
                                 Words{"--recipe", "recipe.yaml", "--like", "init.pt"});
  const auto save_recipe = [&](const char* text) {
    std::filesystem::rename(here_.Write("draft", text), here_ / "recipe.yaml");
  };
  ASSERT_TRUE(WaitForMessage(*watch, "recipe.yaml"));
  save_recipe("steps: [drop: nonesuch]");
  ASSERT_TRUE(WaitForMessage(*watch, "init.pt"));
  SaveCheckpoint("init.pt", 'x');
  ASSERT_TRUE(WaitForMessage(*watch, "nonesuch"));
  save_recipe("steps: [use: used.yaml]");
  ASSERT_TRUE(WaitForMessage(*watch, "used.yaml"));
  here_.Write("used.yaml", "steps: []");
  EXPECT_TRUE(WaitForOutput("out-1.safetensors", 'a'));
}

TEST_P(Watch, AFileIsWaitedForWhileItIsOpenEvenIfItLooksComplete) {
  std::ofstream writer(here_ / "step-1.pt");
  writer << Vectors({"v"}, '\0') << std::flush;
  EXPECT_THAT(here_.Run(kWatchSteps + kOnce), Fails(4, "'step-1.pt' is still being written"));
  writer.seekp(-4, std::ios::end) << "aaaa";
  writer.close();
  EXPECT_THAT(here_.Run(kWatchSteps + kOnce), Exits(0));
  EXPECT_TRUE(HasOutput("out-1.safetensors", 'a'));
}

TEST_P(Watch, AFolderIsConvertedOnceWholeEvenIntoItself) {
  here_.Write("run/ckpt-5/model.safetensors.index.json",
              R"({"weight_map": {"u": "one.safetensors", "v": "two.safetensors"}})");
  here_.Write("run/ckpt-5/one.safetensors", Vectors({"u"}));
  const auto watch = here_.Start(
      Words{"watch", here_ / "{run}/ckpt-{n#}", "-o", "{run}/ckpt-{n}/out.safetensors"} +
      kShortInterval);
  ASSERT_TRUE(WaitForMessage(*watch, "two.safetensors"));
  SaveCheckpoint("run/ckpt-5/two.safetensors", 'b');
  EXPECT_TRUE(WaitForOutput("run/ckpt-5/out.safetensors", 'b'));
  watch->Signal(SIGTERM);
  EXPECT_EQ(watch->Wait(), 0);
  EXPECT_EQ(std::ranges::count(watch->out(), '\n'), 1) << watch->out();
}

TEST_P(Watch, ADistributedCheckpointIsCompletedByItsHiddenIndex) {
  std::filesystem::copy(SourcePath("tests/data/torch/dcp"), here_ / "step-1.pt");
  std::filesystem::rename(here_ / "step-1.pt/.metadata", here_ / "index");
  const auto watch = here_.Start(kWatchSteps + kShortInterval + Words{"--recipe", "identity"});
  ASSERT_TRUE(WaitForMessage(*watch, "is not converted"));
  std::filesystem::rename(here_ / "index", here_ / "step-1.pt/.metadata");
  EXPECT_TRUE(Eventually([&] { return here_.Has("out-1.safetensors"); }));
}

TEST(WatchAlone, OutlastsADaemonThatIsNotThereYet) {
  CliFixture here;
  TestDaemon daemon(here.path());
  daemon.Stop();
  here.Write("step-1.pt", Vectors({"v"}));
  const auto watch = here.Start(kWatchSteps + kShortInterval + Words{"--server", daemon.address()});
  ASSERT_TRUE(Eventually([&] { return !watch->err().empty(); }));
  daemon.Start();
  EXPECT_TRUE(Eventually([&] { return here.Has("out-1.safetensors"); }));
}

TEST(WatchAlone, RefusesPatternsThatWouldLoseOrLoopOutputs) {
  const CliFixture here;
  const auto watch = [&](const std::string& input, const std::string& output) {
    return here.Run(Words{"watch", input, "-o", output} + kOnce);
  };
  EXPECT_THAT(watch("step-{n}.pt", "latest.pdparams"), Fails(2, "must use {n}"));
  EXPECT_THAT(watch("step-{n}.pt", "{n}-{m}.pdparams"), Fails(2, "{m}"));
  EXPECT_THAT(watch("*.pt", "*.pdparams"), Fails(2, "{name*}"));
  EXPECT_THAT(watch("step-{n.pt", "{n}.pdparams"), Exits(2));
  EXPECT_THAT(watch("{n}.safetensors", here / "new-{n}.safetensors"), Fails(2, "another folder"));
  EXPECT_THAT(watch("step-{n}.pt", "{n}.unknown"), Fails(2, "--format"));
  EXPECT_THAT(watch("step-{n}.pt", "{n}.pdparams"), Fails(0, "nothing fits"));

  here.Write("1-23.pt", Vectors({"v"}));
  here.Write("12-3.pt", Vectors({"v"}));
  EXPECT_THAT(watch("{a}-{b}.pt", "{a}{b}.pdparams"), Fails(3, "would also be the output"));
  EXPECT_THAT(here.Contents(), ElementsAre("1-23.pt", "12-3.pt", "tiny.pt"));
}

}  // namespace
}  // namespace pdconv::testing
