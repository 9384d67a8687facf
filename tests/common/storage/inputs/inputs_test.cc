#include "common/storage/inputs/inputs.h"

#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <random>

#include "common/base/sizes.h"
#include "common/storage/bytes/byte_reader.h"
#include "common/storage/bytes/checksum.h"
#include "common/storage/bytes/checksummed_source.h"
#include "common/storage/posix/mapped_range.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace pdconv::testing {
namespace {

auto HasChanged() { return FailsWith(ErrorKind::kRetry, "changed"); }

TEST(Inputs, RefusesAFifoAndADeviceWithoutBlocking) {
  const TempFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_THAT([&] { Inputs().Open(folder / "pipe"); }, IsRefused("FIFO"));
  EXPECT_THAT([&] { Inputs().Open("/dev/zero"); }, IsRefused("device"));
}

TEST(Inputs, TruncationUnderAMappingIsAnErrorAndNotASignal) {
  const TempFolder folder;
  const std::string path = folder.Write("file", std::string(kMiB, 'x'));
  int seen = -1;
  const auto visit = [&](const std::byte* bytes) {
    std::filesystem::resize_file(path, 10);
    seen = static_cast<int>(bytes[kMiB / 2]);
  };
  EXPECT_THAT([&] { VisitMappedRange(FileSystem().Open(path, 0), 100, kMiB - 100, path, visit); },
              HasChanged());
  EXPECT_EQ(seen, 0);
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
  EXPECT_THAT([&] { inputs.CheckUnchanged(); }, HasChanged());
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
  EXPECT_THAT([&] { ReadBytes(*files[200], 0, 4); }, HasChanged());
  setrlimit(RLIMIT_NOFILE, &before);
}

TEST(ChecksummedSource, CountsEachByteOnceWhateverIsRead) {
  for (uint32_t seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    std::string bytes(kMiB + seed, 'x');
    for (int i = 0; i < 1000; ++i) bytes[random() % bytes.size()] = static_cast<char>(random());
    const uint32_t crc = Crc32(0, std::as_bytes(std::span(bytes)));
    const bool damaged = seed % 2 == 1;
    if (damaged) bytes[random() % bytes.size()] ^= 1;
    const ChecksummedSource source(MemorySource(bytes), 0, bytes.size(), {crc});
    for (int i = 0; i < 5; ++i) {
      ReadBytes(source, 1 + random() % (kMiB / 2), random() % (kMiB / 2));
    }
    EXPECT_FALSE(source.Check());
    source.SumRest(0, bytes.size());
    if (damaged) {
      EXPECT_THAT([&] { source.Check(); }, IsRefused("CRC"));
    } else {
      EXPECT_TRUE(source.Check());
    }
  }
}

TEST(ByteReader, ReadsAcrossItsBufferAndStopsAtTheEnd) {
  ByteReader reader(MemorySource(std::string(5000, 'a') + "\n\x01\x02payload!"));
  EXPECT_EQ(reader.ReadLine(5000), std::string(5000, 'a'));
  EXPECT_EQ(reader.Read<uint16_t>(), 0x0201);
  EXPECT_EQ(ReadBytes(*reader.Take(7), 0, 7), "payload");
  EXPECT_THAT([&] { reader.View(1ULL << 60); }, IsRefused("cut short"));
  reader.Seek(0);
  EXPECT_THAT([&] { reader.ReadLine(4999); }, IsRefused("limit"));
}

}  // namespace
}  // namespace pdconv::testing
