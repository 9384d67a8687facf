#include <filesystem>

#include "tests/common/formats/reading.h"

namespace pdconv::testing::reading {
namespace {

using ::testing::Contains;

TEST(Dcp, NamesWhatIsMissing) {
  const TempFolder folder;
  std::filesystem::copy(TorchFixture("dcp"), folder.path());
  std::filesystem::resize_file(folder / "__1_0.distcp", 100);
  EXPECT_THAT([&] { Read(folder.path()); }, IsRefused("'__1_0.distcp': the data is cut short"));
  std::filesystem::remove(folder / "__1_0.distcp");
  EXPECT_THAT([&] { Read(folder.path()); }, IsRefused("'__1_0.distcp': this file is missing"));
  std::filesystem::remove(folder / ".metadata");
  EXPECT_THAT([&] { Read(folder.path()); }, IsRefused("without its hidden .metadata"));
}

TEST(Dcp, SelectsByTheSavedNesting) {
  EXPECT_THAT(NamesIn(Read(TorchFixture("dcp"), {.select = "opt"})), Contains("state.0.exp_avg"));
}

}  // namespace
}  // namespace pdconv::testing::reading
