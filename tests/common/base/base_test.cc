#include <gtest/gtest.h>

#include "common/base/cancellation.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "tests/support/errors.h"

namespace pdconv::testing {
namespace {

TEST(Sizes, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(ParseSize("4096"), 4096);
  EXPECT_EQ(ParseSize("256MiB"), 256 * kMiB);
  EXPECT_EQ(ParseSize("256Mi"), 256 * kMiB);
  EXPECT_EQ(ParseSize("256m"), 256 * kMiB);
  EXPECT_EQ(ParseSize("1.5 GiB"), 1536 * kMiB);
  EXPECT_EQ(ParseSize("10gb"), 10'000'000'000);
  for (const char* bad : {"", "MiB", "-1", "0", "1,5GB", "12 parsecs", "inf", "nan", "1e30"}) {
    EXPECT_THAT([&] { ParseSize(bad); }, FailsWith(ErrorKind::kUsage, "is not a size")) << bad;
  }
}

TEST(Sizes, AreShownInTheNearestUnit) {
  EXPECT_EQ(FormatSize(1023), "1023 B");
  EXPECT_EQ(FormatSize(kMiB - 1), "1.0 MiB");
  EXPECT_EQ(FormatSize(64 * kMiB), "64 MiB");
  EXPECT_EQ(FormatSize(1536 * kMiB), "1.5 GiB");
}

TEST(Text, EscapesWhatCouldSteerATerminal) {
  EXPECT_EQ(Escape("层.weight"), "层.weight");
  EXPECT_EQ(Escape("a\x1b[2J\n"), "a\\x1b[2J\\x0a");
  EXPECT_EQ(Escape("\xc2\x9b"), "\\xc2\\x9b");
  EXPECT_EQ(Escape("\xe5z\xff"), "\\xe5z\\xff");
  EXPECT_TRUE(IsUtf8("层"));
  EXPECT_FALSE(IsUtf8("\xc0\xaf"));
  EXPECT_FALSE(IsUtf8("\xed\xa0\x80"));
}

TEST(Text, ShellWordsStayOneWord) {
  EXPECT_EQ(ShellWord("*.weight"), "'*.weight'");
  EXPECT_EQ(ShellWord("it's $HOME\\"), "'it'\\''s $HOME\\'");
  EXPECT_EQ(ShellWord("a\n'\\"), "$'a\\x0a\\'\\\\'");
}

TEST(Text, AnIntegerMustBeWholeAndFitItsType) {
  EXPECT_EQ(ParseInteger("-12"), -12);
  EXPECT_EQ(ParseInteger<uint32_t>("4294967295"), UINT32_MAX);
  for (const char* bad : {"", "-1", "4294967296", "1.5", " 1", "1 "}) {
    EXPECT_EQ(ParseInteger<uint32_t>(bad), std::nullopt) << bad;
  }
}

TEST(Cancellation, HasOneCommitPoint) {
  Cancellation committed;
  committed.Commit();
  EXPECT_FALSE(committed.Cancel());
  EXPECT_FALSE(committed.stopped());

  Cancellation cancelled;
  EXPECT_TRUE(cancelled.Cancel());
  EXPECT_THAT([&] { cancelled.Commit(); }, FailsWith(ErrorKind::kCancelled, "untouched"));
}

}  // namespace
}  // namespace pdconv::testing
