#include "common/storage/inputs/inputs.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <filesystem>

#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace pdconv::testing {
namespace {

auto FailsAsChanged() { return FailsWith(ErrorKind::kRetry, "changed"); }

TEST(Inputs, RefusesAFifoAndADeviceWithoutBlocking) {
  const TempFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { Inputs().Open(folder / "pipe"); }, IsRefused("FIFO"));
  EXPECT_THAT([&] { Inputs().Open("/dev/zero"); }, IsRefused("device"));
}

TEST(Inputs, NoticesARewriteButNotARenameOverTheFile) {
  const TempFolder folder;
  Inputs inputs;
  const SourcePtr renamed = inputs.Open(folder.Write("renamed", "old"));
  std::filesystem::rename(folder.Write("new", "newer"), folder / "renamed");
  EXPECT_EQ(ReadBytes(*renamed, 0, 3), "old");
  EXPECT_NO_THROW(inputs.CheckUnchanged());

  const std::string path = folder.Write("rewritten", "old");
  std::filesystem::last_write_time(
      path, std::filesystem::last_write_time(path) - std::chrono::seconds(1));
  inputs.Open(path);
  folder.Write("rewritten", "new");
  EXPECT_THAT([&] { inputs.CheckUnchanged(); }, FailsAsChanged());
}

TEST(Inputs, OpensMoreFilesThanThereAreDescriptors) {
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  const rlimit low{128, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &low), 0);
  const TempFolder folder;
  Inputs inputs;
  std::vector<SourcePtr> files;
  for (int i = 1000; i < 1500; ++i) {
    files.push_back(inputs.Open(folder.Write(std::to_string(i), std::to_string(i))));
  }
  for (int i = 0; i < 500; ++i) EXPECT_EQ(ReadBytes(*files[i], 0, 4), std::to_string(1000 + i));
  std::filesystem::rename(folder / "1499", folder / "1200");
  EXPECT_THAT([&] { ReadBytes(*files[200], 0, 4); }, FailsAsChanged());
  setrlimit(RLIMIT_NOFILE, &before);
}

}  // namespace
}  // namespace pdconv::testing
