// Crashes, faults and races while publishing are tested through whole jobs, in tests/common/job.
#include "common/storage/publishing/staging.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "common/base/sizes.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace pdconv::testing {
namespace {

TEST(Staging, RefusesAnOutputThatTheDiskCannotHold) {
  const TempFolder folder;
  const uint64_t too_much = std::filesystem::space(folder.path()).capacity + kGiB;
  {
    Staging staging(Destination(FileSystem(), folder / "out"), {});
    EXPECT_NO_THROW(staging.Expect(1, kKiB));
    EXPECT_THAT(
        [&] { staging.Expect(1, too_much); },
        FailsWith(ErrorKind::kRetry, "needs " + FormatSize(too_much) + ", but its disk has"));
  }
  EXPECT_THAT(folder.Contents(), ::testing::IsEmpty());
}

}  // namespace
}  // namespace pdconv::testing
