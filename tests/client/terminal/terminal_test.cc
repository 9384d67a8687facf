#include "client/terminal/progress_bar.h"
#include "common/base/sizes.h"
#include "tests/client/cli_fixture.h"

namespace pdconv::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(Cli, AResultThatCannotBeWrittenIsAFailure) {
  const Outcome outcome =
      RunProgram({"sh", "-c", R"("$0" recipes > /dev/full)", BuildPath("bin/pdconv")});
  EXPECT_THAT(outcome, Fails(4, "stdout"));
}

TEST(Cli, ProgressShowsOnATerminalOnly) {
  const CliFixture here;
  const std::string command = R"("$PDCONV" convert tiny.pt -o shown.pdparams --keep '*')";
  const Outcome shown = RunProgram({"script", "-qec", command, "/dev/null"},
                                   {{"PDCONV=" + BuildPath("bin/pdconv")}, here.path()});
  EXPECT_THAT(shown, Prints("=] 100% of "));
  const Outcome piped = here.Run({"convert", "tiny.pt", "-o", "piped.pdparams", "--keep", "*"});
  EXPECT_THAT(piped, Exits(0));
  EXPECT_THAT(piped.err, Not(HasSubstr("\r")));
}

TEST(ProgressLine, HasRateAndTimeLeftAndFitsAnyWidth) {
  const client::ProgressLine line{"writing", 3 * kGiB, 12 * kGiB, kGiB, 20};
  EXPECT_THAT(line.Format(79),
              ::testing::MatchesRegex("writing +\\[=+ +\\]  25% of 12 GiB +102.4 MiB/s  1 min 30 s "
                                      "left *"));
  EXPECT_EQ(line.Format(50), "writing 25% of 12 GiB 102.4 MiB/s 1 min 30 s left");
  for (size_t width = 0; width < 200; ++width) EXPECT_LE(line.Format(width).size(), width);
}

}  // namespace
}  // namespace pdconv::testing
