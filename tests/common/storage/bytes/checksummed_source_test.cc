#include "common/storage/bytes/checksummed_source.h"

#include <gtest/gtest.h>

#include <random>

#include "common/base/sizes.h"
#include "tests/support/errors.h"

namespace pdconv::testing {
namespace {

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

}  // namespace
}  // namespace pdconv::testing
