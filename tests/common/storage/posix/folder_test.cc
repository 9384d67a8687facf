#include "common/storage/posix/folder.h"

#include <fcntl.h>
#include <gmock/gmock.h>

#include <cerrno>
#include <filesystem>

#include "tests/support/files.h"

namespace pdconv::testing {
namespace {

class OpenFolder : public ::testing::Test {
 protected:
  OpenFolder() {
    top_.Write("tree/b/file", "");
    top_.Write("tree/a", "");
    std::filesystem::create_directory(top_ / "tree/empty");
    std::filesystem::create_directory_symlink("b", top_ / "tree/link");
  }

  std::vector<std::string> LeafPaths(const std::string& name) const {
    std::vector<std::string> paths;
    for (const Folder::Leaf& leaf : folder_.Leaves(name)) paths.push_back(leaf.path);
    return paths;
  }

  TempFolder top_;
  Folder folder_{FileSystem().Open(top_.path(), O_RDONLY | O_DIRECTORY), "top"};
};

TEST_F(OpenFolder, YieldsItsLeavesInOrderAndFollowsNoLink) {
  EXPECT_THAT(LeafPaths("tree"), ::testing::ElementsAre("a", "b/file", "empty", "link"));
  EXPECT_THAT(LeafPaths("tree/a"), ::testing::ElementsAre(""));
  EXPECT_THAT(LeafPaths("missing"), ::testing::IsEmpty());
}

TEST_F(OpenFolder, ReturnsTheErrnoOfTheCallThatFailed) {
  EXPECT_TRUE(folder_.TryOpen("tree/b/file", O_RDONLY));
  EXPECT_EQ(folder_.TryOpen("tree/missing/file", O_RDONLY).error_or(0), ENOENT);
  EXPECT_EQ(folder_.TryOpen("tree/link/file", O_RDONLY).error_or(0), ENOTDIR);
  top_.Write("other", "");
  EXPECT_EQ(folder_.TryRename("other", folder_, "tree").error_or(0), EISDIR);
  EXPECT_TRUE(folder_.TryRename("other", folder_, "new"));
}

}  // namespace
}  // namespace pdconv::testing
