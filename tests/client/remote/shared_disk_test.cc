// Tests the command line with a daemon that sees the same files.

#include <boost/json/parse.hpp>
#include <csignal>

#include "common/base/sizes.h"
#include "tests/client/remote/remote_commands.h"
#include "tests/support/daemon.h"

namespace pdconv::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class SharedDisk : public ::testing::Test {
 protected:
  SharedDisk() { here_.environment = {"PDCONV_SERVER=" + daemon_.address()}; }

  CliFixture here_;
  TestDaemon daemon_{here_.path()};
};

TEST_F(SharedDisk, HealthFollowsTheDaemon) {
  EXPECT_THAT(here_.Run({"health"}), Prints("SERVING"));
  daemon_.Stop();
  EXPECT_THAT(here_.Run({"health"}), Fails(4, daemon_.address()));
  EXPECT_THAT(here_.Run({"convert", "tiny.pt", "-o", "x.pdparams"}), Fails(4, "cannot reach"));
  EXPECT_THAT(here_.Run({"inspect", "tiny.pt", "--server", ""}), Prints("10 tensors"));
}

TEST_F(SharedDisk, PathsStayInTheRootsButARecipeTravels) {
  const CliFixture outside;
  EXPECT_THAT(here_.Run({"inspect", outside / "tiny.pt"}), Fails(5, "tiny.pt"));
  EXPECT_THAT(here_.Run({"inspect", "\xff.pt"}), Fails(2, "UTF-8"));
  const std::string recipe = outside.Write("recipe.yaml", "steps:\n  - keep: '*'\n");
  EXPECT_THAT(here_.Run({"convert", "tiny.pt", "-o", "x.pdparams", "--recipe", recipe}), Exits(0));

  // This name map is too large for one message.
  here_.Write("vector.safetensors", Vectors({"a"}));
  const std::string map = outside.Write("map.txt", "a b [1]" + std::string(4 * kMiB, ' '));
  EXPECT_THAT(here_.Run({"convert", "vector.safetensors", "-o", "y", "--name-map", map}), Exits(0));
  EXPECT_TRUE(here_.Has("y/b"));
}

TEST_F(SharedDisk, TheFilesThatARecipeUsesTravelAndCountForSkipDone) {
  const CliFixture outside;
  outside.Write("parts/outer.yaml", "steps: [use: inner.yaml]");
  here_.Write("vector.safetensors", Vectors({"a"}));
  const std::string steps = "steps: [use: parts/outer.yaml]\n";
  // The second recipe is too large to go into a request.
  for (const std::string& text : {steps, steps + "#" + std::string(600 * kKiB, 'x')}) {
    const Words convert = {
        "convert",     "vector.safetensors", "-o",       "out.safetensors",
        "--skip-done", "--overwrite",        "--recipe", outside.Write("recipe.yaml", text)};
    outside.Write("parts/inner.yaml", "steps: [rename: {a: mine}]");
    EXPECT_THAT(here_.Run(convert), Prints("wrote"));
    EXPECT_THAT(here_.Run({"inspect", "out.safetensors"}), Prints("mine"));
    EXPECT_THAT(here_.Run(convert), Prints("up to date"));
    outside.Write("parts/inner.yaml", "steps: [rename: {a: mine}] # edited");
    EXPECT_THAT(here_.Run(convert), Prints("wrote"));
  }
}

TEST_F(SharedDisk, NothingThatTravelsIsReplaced) {
  here_.Write("recipe.yaml", "steps: [use: used.yaml]");
  here_.Write("used.yaml", "steps: [keep: '*']");
  for (const std::string output : {"tiny.pt", "recipe.yaml", "used.yaml"}) {
    EXPECT_THAT(here_.Run({"convert", "tiny.pt", "-o", output, "--format", "pdparams", "--recipe",
                           "recipe.yaml", "--overwrite", "--upload"}),
                Fails(3, "is the input"));
  }
}

TEST_F(SharedDisk, ADownloadNeverReplacesAFileOfTheInputFolder) {
  here_.Write("model/model.safetensors", Vectors({"a"}));
  EXPECT_THAT(
      here_.Run({"convert", "model", "-o", "model/model.safetensors", "--overwrite", "--download"}),
      Fails(3, "is the input"));
}

TEST_F(SharedDisk, DetachedJobsCanBeWaitedForShownAndListed) {
  const Words convert = {"convert", "tiny.pt", "-o", "out.pdparams"};
  const std::string bad = Detach(here_, convert);
  EXPECT_THAT(here_.Run({"jobs", "wait", bad}), Fails(3, "--transpose"));
  const std::string good = Detach(here_, convert + kDecided);
  EXPECT_THAT(here_.Run({"jobs", "wait", good}), Prints("wrote 'out.pdparams'"));

  EXPECT_THAT(here_.Run({"jobs", "show", bad}), Prints("--transpose"));
  const auto job = boost::json::parse(here_.Run({"jobs", "show", good, "--json"}).out);
  EXPECT_EQ(job.at("state"), "SUCCEEDED");
  EXPECT_EQ(job.at("report").at("tensor_count"), 9);
  EXPECT_TRUE(job.at("create_time").as_string().ends_with('Z'));
  EXPECT_THAT(here_.Run({"jobs", "show", "nonesuch"}), Fails(3, "nonesuch"));
  EXPECT_THAT(here_.Run({"jobs", "cancel", good}), Prints("succeeded"));

  const auto listed = [&](const Words& flags) {
    const auto json = boost::json::parse(here_.Run(Words{"jobs", "list", "--json"} + flags).out);
    Words ids;
    for (const auto& item : json.at("jobs").as_array()) ids.emplace_back(item.at("id").as_string());
    return ids;
  };
  EXPECT_THAT(listed({}), ElementsAre(good, bad));
  EXPECT_THAT(listed({"--limit", "1"}), ElementsAre(good));
  EXPECT_THAT(listed({"--state", "failed"}), ElementsAre(bad));
  EXPECT_THAT(listed({"--state", "queued"}), IsEmpty());
  EXPECT_THAT(here_.Run({"jobs", "list"}), Prints("convert 'tiny.pt' -> 'out.pdparams'"));
  EXPECT_THAT(here_.Run({"jobs", "list", "--state", "sleepy"}), Fails(2, "'sleepy'"));
}

TEST_F(SharedDisk, CancellingAJobLeavesNothing) {
  here_.WriteLarge("large.safetensors", 2 * kGiB);
  const std::string id = Detach(here_, kConvertLarge);
  EXPECT_THAT(here_.Run({"jobs", "cancel", id}), Prints("cancelled"));
  EXPECT_THAT(here_.Run({"jobs", "wait", id}), Fails(130, "cancelled"));
  EXPECT_THAT(here_.Contents(), ElementsAre("large.safetensors", "tiny.pt"));
}

TEST_F(SharedDisk, AWaitingClientOutlastsAKillAndARestart) {
  here_.WriteLarge("large.safetensors", kGiB);
  const auto convert = here_.Start(kConvertLarge);
  ASSERT_TRUE(Eventually([&] { return here_.HasStaging(); }));
  daemon_.Stop(SIGKILL);
  ASSERT_TRUE(Eventually([&] { return !convert->err().empty(); }));
  daemon_.Start();
  EXPECT_EQ(convert->Wait(), 0);
  EXPECT_THAT(convert->err(), HasSubstr("lost the daemon"));
  EXPECT_THAT(here_.Contents(), ElementsAre("large.safetensors", "out.safetensors", "tiny.pt"));
}

TEST_F(SharedDisk, AJobLeftWithAnAbsentDaemonIsNotCalledCancelled) {
  here_.WriteLarge("large.safetensors", 2 * kGiB);
  const auto patient = here_.Start(kConvertLarge);
  ASSERT_TRUE(Eventually([&] { return here_.HasStaging(); }));
  daemon_.Stop(SIGKILL);
  patient->Signal(SIGINT);
  EXPECT_EQ(patient->Wait(), 4);
  EXPECT_THAT(patient->err(), HasSubstr("pdconv jobs "));
}

TEST_F(SharedDisk, AClientGivesUpOnADaemonThatStaysAway) {
  here_.WriteLarge("large.safetensors", 2 * kGiB);
  const auto convert = here_.Start(kConvertLarge + Words{"--reconnect", "0.3"});
  ASSERT_TRUE(Eventually([&] { return here_.HasStaging(); }));
  daemon_.Stop(SIGKILL);
  EXPECT_EQ(convert->Wait(), 4);
  EXPECT_THAT(convert->err(), HasSubstr("cannot reach the daemon"));
}

}  // namespace
}  // namespace pdconv::testing
