// The commands as a user runs them. Most tests run twice: in-process and through a daemon.

#include <boost/json/parse.hpp>
#include <csignal>
#include <filesystem>
#include <format>

#include "common/base/sizes.h"
#include "tests/client/cli_fixture.h"
#include "tests/support/daemon.h"

namespace pdconv::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const Words kConvertTiny = Words{"convert", "tiny.pt", "-o", "out.pdparams"} + kDecided;

class Commands : public ::testing::TestWithParam<bool> {
 protected:
  Commands() {
    if (GetParam())
      here_.environment = {"PDCONV_SERVER=" + daemon_.emplace(here_.path()).address()};
  }

  CliFixture here_;
  std::optional<TestDaemon> daemon_;
};

INSTANTIATE_TEST_SUITE_P(Cli, Commands, ::testing::Bool(),
                         [](const auto& info) { return info.param ? "Daemon" : "InProcess"; });

TEST_P(Commands, InspectListsTensorsAsTextAndJson) {
  EXPECT_THAT(here_.Run({"inspect", "tiny.pt"}).out,
              ::testing::ContainsRegex("\nconv.weight +float32 +\\[4, 3, 3, 3\\]\n.*10 tensors"));
  const auto listing = boost::json::parse(here_.Run({"inspect", "tiny.pt", "--json"}).out);
  EXPECT_EQ(listing.at("tensor_count"), 10);
  EXPECT_EQ(
      listing.at("tensors").at(0),
      boost::json::parse(R"({"name": "embed.weight", "dtype": "float32", "shape": [10, 4]})"));
  EXPECT_EQ(listing.at("tensors").at(7).at("shape"), boost::json::array());
}

TEST_P(Commands, ConvertsAndReports) {
  const auto report = boost::json::parse(here_.Run(kConvertTiny + Words{"--json"}).out);
  EXPECT_EQ(report.at("output"), "out.pdparams");
  EXPECT_EQ(report.at("transposed_count"), 1);
  EXPECT_EQ(report.at("output_bytes"), here_.Read("out.pdparams").size());
  EXPECT_EQ(report.at("differences"), boost::json::array());
  EXPECT_THAT(here_.Run({"inspect", "out.pdparams"}), Prints("[4, 6]"));

  EXPECT_THAT(here_.Run(kConvertTiny), Fails(3, "--overwrite"));
  EXPECT_THAT(here_.Run(kConvertTiny + Words{"--overwrite"}),
              Prints("wrote 'out.pdparams': 9 tensors, 1 transposed"));
}

TEST_P(Commands, DryRunShowsSourcesAndStepsAndWritesNothing) {
  const Outcome plan = here_.Run(kConvertTiny + Words{"--dry-run"});
  EXPECT_THAT(plan, Prints("from: bn.running_mean\n    step: "));
  EXPECT_THAT(plan, Prints("would write 9 tensors"));
  const auto json = boost::json::parse(here_.Run(kConvertTiny + Words{"--dry-run", "--json"}).out);
  EXPECT_EQ(json.at("tensors").at(5).at("sources"), boost::json::array{"bn.running_mean"});
  EXPECT_THAT(here_.Contents(), ElementsAre("tiny.pt"));
}

TEST_P(Commands, VerifyExitsWithOneOnAFlippedBit) {
  ASSERT_THAT(here_.Run(Words{"convert", "tiny.pt", "-o", "out.safetensors"} + kDecided), Exits(0));
  const Words verify = Words{"verify", "tiny.pt", "out.safetensors"} + kDecided;
  EXPECT_THAT(here_.Run(verify), Prints("'out.safetensors' matches 'tiny.pt': 9 tensors"));

  std::string bytes = here_.Read("out.safetensors");
  bytes.back() ^= 1;
  here_.Write("out.safetensors", bytes);
  const Outcome differs = here_.Run(verify);
  EXPECT_THAT(differs, Exits(1));
  EXPECT_THAT(differs.out, HasSubstr("'fc.bias': "));
  EXPECT_EQ(boost::json::parse(here_.Run(verify + Words{"--json"}).out).at("difference_count"), 1);
}

TEST_P(Commands, TakesTheOldScriptsFlags) {
  here_.Write("vector.safetensors", Vectors({"bias"}));
  here_.Write("map.txt", "bias fc_0.b_0 (1,)\n");
  EXPECT_THAT(here_.Run({"convert", "--pytorch-model", "vector.safetensors", "--name-map",
                         "map.txt", "--paddle-model", "fluid"}),
              Prints("to fluid"));
  EXPECT_TRUE(here_.Has("fluid/fc_0.b_0"));

  here_.Write("list.safetensors", Vectors({"0", "1"}));
  here_.Write("layers.txt", "norm\n");
  EXPECT_THAT(here_.Run({"convert", "-i", "list.safetensors", "-l", "layers.txt", "-o", "v1"}),
              Prints("to v1"));
  EXPECT_TRUE(here_.Has("v1/_norm.wbias"));
}

TEST_P(Commands, AMapNeverReplacesTheRecipeThatItCameFrom) {
  here_.Write("mine.yaml", "steps: [keep: '*']");
  EXPECT_THAT(here_.Run({"convert", "tiny.pt", "-o", "out.pdparams", "--recipe=mine.yaml",
                         "--emit-map=mine.yaml", "--overwrite"}),
              Fails(3, "is the input"));
  EXPECT_EQ(here_.Read("mine.yaml"), "steps: [keep: '*']");
}

TEST_P(Commands, ATargetsListingCountsByItsContentAlone) {
  ASSERT_THAT(here_.Run(Words{"convert", "tiny.pt", "-o", "init.pdparams"} + kDecided), Exits(0));
  const std::string listing = here_.Run({"inspect", "init.pdparams", "--json"}).out;
  const Words convert = {"convert",      "tiny.pt",          "-o",
                         "out.pdparams", "--like=init.json", "--skip-done"};
  here_.Write("init.json", listing);
  ASSERT_THAT(here_.Run(convert + Words{"--server", ""}), Exits(0));
  std::filesystem::last_write_time(
      here_ / "init.json", std::filesystem::file_time_type::clock::now() - std::chrono::hours(1));
  EXPECT_THAT(here_.Run(convert), Exits(0));
  here_.Write("init.json", listing + " ");
  EXPECT_THAT(here_.Run(convert), Fails(3, "exists"));
}

TEST_P(Commands, APrintedRecipeGivesTheSameOutputAsItsName) {
  EXPECT_THAT(here_.Run({"recipes"}), Prints("paddle-names"));
  EXPECT_THAT(here_.Run({"recipes", "nonesuch"}), Fails(2, "'nonesuch'"));
  here_.Write("mine", here_.Run({"recipes", "paddle-names"}).out);
  here_.Write("paddle-names", "not the recipe");
  for (const std::string recipe : {"mine", "paddle-names"}) {
    EXPECT_THAT(here_.Run(Words{"convert", "--recipe", recipe} + kDecided +
                          Words{"tiny.pt", "-o", recipe + ".pdparams"}),
                Exits(0));
  }
  EXPECT_EQ(here_.Read("mine.pdparams"), here_.Read("paddle-names.pdparams"));
}

TEST_P(Commands, NamesCannotSteerTheTerminal) {
  here_.Write("odd.safetensors", Vectors({R"(a\u001b[2J\u009b\n\"\u4e2d\ud83d\ude00)"}));
  const Words plan = {"convert", "odd.safetensors", "-o", "x.pdparams", "--dry-run"};
  for (const Words& command : {Words{"inspect", "odd.safetensors"}, plan}) {
    const std::string text = here_.Run(command).out;
    EXPECT_THAT(text, HasSubstr("a\\x1b[2J\\xc2\\x9b\\x0a\"中😀"));
    const std::string json = here_.Run(command + Words{"--json"}).out;
    EXPECT_EQ(boost::json::parse(json).at("tensors").at(0).at("name"), "a\x1b[2J\u009b\n\"中😀");
    EXPECT_EQ((text + json).find_first_of("\x1b\x9b"), std::string::npos);
  }
}

TEST_P(Commands, ALongListingArrivesWhole) {
  Words names;
  for (int index = 0; index < 3000; ++index) names.push_back(std::format("{:x>1500}", index));
  here_.Write("many.safetensors", Vectors(names));
  const auto json = boost::json::parse(here_.Run({"inspect", "many.safetensors", "--json"}).out);
  ASSERT_EQ(json.at("tensors").as_array().size(), names.size());
  EXPECT_EQ(json.at("tensors").at(2999).at("name").as_string(), names.back());
}

TEST_P(Commands, ASignalCancelsAndLeavesNothing) {
  here_.WriteLarge("large.safetensors", 2 * kGiB);
  for (const int signal : {SIGINT, SIGTERM}) {
    const auto convert = here_.Start({"convert", "large.safetensors", "-o", "out.pdparams"});
    ASSERT_TRUE(Eventually([&] { return here_.HasStaging(); }));
    convert->Signal(signal);
    EXPECT_EQ(convert->Wait(), 130);
    EXPECT_EQ(convert->err(), "pdconv: cancelled; the output is untouched\n");
    EXPECT_THAT(here_.Contents(), ElementsAre("large.safetensors", "tiny.pt"));
  }
}

TEST(Cli, AnOutputLargerThanTheDiskIsRefusedBeforeAnythingIsWritten) {
  const CliFixture here;
  const uint64_t bytes = std::filesystem::space(here.path()).capacity + kGiB;
  const std::string json =
      std::format(R"({{"w":{{"dtype":"U8","shape":[{0}],"data_offsets":[0,{0}]}}}})", bytes);
  const uint64_t length = json.size();
  const std::string header =
      std::string(reinterpret_cast<const char*>(&length), sizeof length) + json;
  std::filesystem::resize_file(here.Write("huge.safetensors", header), header.size() + bytes);
  // The limit on file sizes protects the disk if the check is ever lost.
  const std::string script = R"(ulimit -f 1024; "$0" convert huge.safetensors -o out.pdparams)";
  EXPECT_THAT(RunProgram({"sh", "-c", script, BuildPath("bin/pdconv")}, {{}, here.path()}),
              Fails(4, "but its disk has"));
  EXPECT_THAT(here.Contents(), ElementsAre("huge.safetensors", "tiny.pt"));
}

TEST(Cli, ADaemonGivesTheSameBytesMessagesAndExitCodes) {
  const CliFixture here;
  const TestDaemon daemon(here.path());
  here.Write("cut.pt", here.Read("tiny.pt").substr(0, 900));
  here.Write("bad.yaml", "steps:\n  - transpose: fc.weight\n  - nonsense: 1\n");
  here.Write("upload:1", here.Read("tiny.pt"));
  const Words convert = {"convert", "tiny.pt", "-o", "out.pdparams"};
  const std::vector<std::pair<int, Words>> commands = {
      {0, kConvertTiny},
      {0, kConvertTiny + Words{"--dry-run"}},
      {0, kConvertTiny + Words{"--dtype", "bfloat16"}},
      {0, {"inspect", "upload:1", "--json"}},
      {0, {"recipes", "--json"}},
      {0, {"recipes", "identity"}},
      {2, {"convert", "tiny.pt", "-o", "out.bin"}},
      {2, convert + Words{"--dtype", "int3"}},
      {3, convert},
      {3, convert + Words{"--recipe", "bad.yaml"}},
      {3, convert + Words{"--recipe", "absent.yaml"}},
      {3, kConvertTiny + Words{"--drop", "nothing"}},
      {3, {"convert", "cut.pt", "-o", "out.pdparams"}},
      {3, {"inspect", "absent.pt"}},
  };
  for (const auto& [code, command] : commands) {
    SCOPED_TRACE(::testing::PrintToString(command));
    const auto run = [&](const Words& words) {
      const Outcome outcome = here.Run(words);
      EXPECT_THAT(outcome, Exits(code));
      const std::string bytes = here.Has("out.pdparams") ? here.Read("out.pdparams") : "";
      std::filesystem::remove(here / "out.pdparams");
      return std::tuple(outcome.out, outcome.err, bytes);
    };
    EXPECT_EQ(run(command), run(Words{"--server", daemon.address()} + command));
  }
}

}  // namespace
}  // namespace pdconv::testing
