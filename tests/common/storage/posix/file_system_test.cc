#include "common/storage/posix/file_system.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include "tests/support/errors.h"
#include "tests/support/faulty_os.h"
#include "tests/support/files.h"

namespace pdconv::testing {
namespace {

class Roots : public ::testing::Test {
 protected:
  Roots() {
    top_.Write("data/blobs/one", "inside");
    top_.Write("data/snapshots/main/other", "");
    top_.Write("data2/secret", "outside");
    files_ = FileSystem({{top_ / "data", true}}).At(top_ / "data");
  }

  void Link(const std::string& name, const std::string& target) const {
    std::filesystem::create_symlink(target, top_ / name);
  }
  auto Opening(const std::string& path) const {
    return [this, path] { files_.Open(path, O_RDONLY); };
  }

  TempFolder top_;
  FileSystem files_;
};

TEST_F(Roots, LinksThatStayInsideWork) {
  Link("data/snapshots/main/relative", "../../blobs/one");
  Link("data/absolute", top_ / "data/blobs/one");
  for (const char* path : {"snapshots/main/relative", "absolute", "../data/blobs/./one"}) {
    EXPECT_EQ(files_.Status(path)->size, 6) << path;
  }
  EXPECT_FALSE(files_.Status("missing/file"));
}

TEST_F(Roots, WhatLeadsOutsideIsDeniedWhetherOrNotItExists) {
  Link("data/out", "../data2");
  Link("data/dangling", top_ / "data2/missing");
  for (const std::string& path : std::vector<std::string>{
           "../data2/secret", "../data2/missing", "out/secret", "out/missing", "dangling", "..",
           top_ / "data2/secret", "blobs/../../data2/secret"}) {
    EXPECT_THAT(Opening(path), FailsWith(ErrorKind::kDenied, "outside")) << path;
  }
}

TEST_F(Roots, ALinkSwappedInAfterTheCheckIsDenied) {
  top_.Write("data/folder/secret", "inside");
  const FaultyOs swap([&](const FaultyOs::Call&) {
    std::filesystem::remove_all(top_ / "data/folder");
    Link("data/folder", "../data2");
    return 0;
  });
  EXPECT_THAT(Opening("folder/secret"), FailsWith(ErrorKind::kDenied, "link"));
}

TEST_F(Roots, MayBeNamedThroughALinkBeReadOnlyOrHaveAPartCutOut) {
  Link("alias", "data");
  files_ = FileSystem({{top_ / "alias", false}}).Without(top_ / "data/snapshots");
  EXPECT_NO_THROW(Opening(top_ / "alias/blobs/one")());
  EXPECT_THAT([&] { files_.CheckAccess(top_ / "data/new", Access::kWrite); },
              FailsWith(ErrorKind::kDenied, "read-only"));
  EXPECT_THAT(Opening(top_ / "data/snapshots/main/other"),
              FailsWith(ErrorKind::kDenied, "outside"));
  files_ = files_.With({top_ / "data/snapshots/main"});
  EXPECT_NO_THROW(Opening(top_ / "data/snapshots/main/other")());
}

TEST_F(Roots, BadPathsAreRefused) {
  Link("data/loop", "loop");
  EXPECT_THAT(Opening("loop"), IsRefused("symbolic links"));
  EXPECT_THAT(Opening(std::string("blobs/one\0x", 11)), IsRefused("not a path"));
}

}  // namespace
}  // namespace pdconv::testing
