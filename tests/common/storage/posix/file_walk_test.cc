#include "common/storage/posix/file_walk.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/files.h"

namespace pdconv::testing {
namespace {

TEST(WalkFiles, FollowsLinksButNotInCircles) {
  const TempFolder folder;
  for (const char* name : {"top/a", "top/sub/b", "top/skipped/c", "beside/d"})
    folder.Write(name, "");
  std::filesystem::create_directory_symlink("../beside", folder / "top/out");
  std::filesystem::create_directory_symlink("..", folder / "top/sub/up");
  std::filesystem::create_symlink("absent", folder / "top/broken");
  const auto walk = [&](const char* name) {
    std::vector<std::string> paths;
    for (const WalkedFile& file :
         WalkFiles(folder / name, [](std::string_view part) { return part == "skipped"; })) {
      paths.push_back(file.path.substr(folder.path().size() + 1));
    }
    return paths;
  };
  EXPECT_THAT(walk("top"), ::testing::UnorderedElementsAre("top/a", "top/sub/b", "top/out/d"));
  EXPECT_THAT(walk("top/a"), ::testing::ElementsAre("top/a"));
  EXPECT_THAT(walk("absent"), ::testing::IsEmpty());
}

}  // namespace
}  // namespace pdconv::testing
