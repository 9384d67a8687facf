#include "common/storage/bytes/byte_reader.h"

#include <gtest/gtest.h>

#include "tests/support/errors.h"

namespace pdconv::testing {
namespace {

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
