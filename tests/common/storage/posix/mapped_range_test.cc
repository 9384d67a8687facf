#include "common/storage/posix/mapped_range.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "common/base/sizes.h"
#include "common/storage/posix/file_system.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace pdconv::testing {
namespace {

TEST(MappedRange, TruncationUnderAMappingIsAnErrorAndNotASignal) {
  const TempFolder folder;
  const std::string path = folder.Write("file", std::string(kMiB, 'x'));
  int seen = -1;
  const auto visit = [&](const std::byte* bytes) {
    std::filesystem::resize_file(path, 10);
    seen = static_cast<int>(bytes[kMiB / 2]);
  };
  EXPECT_THAT([&] { VisitMappedRange(FileSystem().Open(path, 0), 100, kMiB - 100, path, visit); },
              FailsWith(ErrorKind::kRetry, "changed"));
  EXPECT_EQ(seen, 0);
}

}  // namespace
}  // namespace pdconv::testing
