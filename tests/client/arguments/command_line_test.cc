#include <format>

#include "common/base/version.h"
#include "tests/client/cli_fixture.h"

namespace pdconv::testing {
namespace {

using ::testing::ElementsAre;

TEST(Cli, BadUsageExitsWithTwoAndSaysWhatIsWrong) {
  const CliFixture here;
  const Words convert = {"convert", "tiny.pt", "-o", "out.pdparams"};
  const std::vector<std::pair<Words, std::string>> cases = {
      {{}, "name a command"},
      {{"jobs"}, "cancel"},
      {{"transmute"}, "transmute"},
      {{"convert", "tiny.pt"}, "--output is required; see 'pdconv convert --help'"},
      {convert + Words{"--transpose", "a.weight", "b.weight"}, "b.weight"},
      {convert + Words{"--\x1b[2J"}, "--\\x1b[2J"},
      {convert + Words{"--memory", "lots"}, "--memory: 'lots' is not a size"},
      {convert + Words{"--memory", "1MiB"}, "64"},
      {convert + Words{"--threads", "-1"}, "--threads"},
      {convert + Words{"--reconnect", "nan"}, "'nan' is not a number"},
      {convert + Words{"--set", "depth"}, "NAME=VALUE"},
      {convert + Words{"--set", "a=1", "--set", "a=2"}, "'a' is given twice"},
      {convert + Words{"--part", "8/8"}, "from 0 to N-1"},
      {convert + Words{"--part", "3"}, "I/N"},
      {convert + Words{"--recipe", "sar", "--name-map", "map.txt"}, "excludes"},
      {convert + Words{"--recipe", ""}, "empty"},
      {convert + Words{"--by-order"}, "--like"},
      {convert + Words{"--upload"}, "--server"},
      {convert + Words{"--detach"}, "--server"},
      {convert + Words{"--server", "/run/socket"}, "unix:PATH or HOST:PORT"},
  };
  for (const auto& [command, text] : cases) EXPECT_THAT(here.Run(command), Fails(2, text));
  EXPECT_THAT(here.Contents(), ElementsAre("tiny.pt"));
}

TEST(Cli, HelpHasExamples) {
  const CliFixture here;
  EXPECT_THAT(here.Run({"--version"}), Prints(std::format("pdconv {}\n", VersionAndCommit())));
  EXPECT_THAT(here.Run({"--help"}), Prints("Examples:"));
  for (const std::string command :
       {"inspect", "convert", "verify", "watch", "recipes", "jobs", "health"}) {
    EXPECT_THAT(here.Run({command, "--help"}), Prints("  pdconv " + command + " "));
  }
}

}  // namespace
}  // namespace pdconv::testing
