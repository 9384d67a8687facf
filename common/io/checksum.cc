#include "common/io/checksum.h"

#include <isa-l/crc.h>
#include <zlib.h>

#include <algorithm>
#include <vector>

#include "common/base/error.h"
#include "common/base/sizes.h"

namespace pdconv {

uint32_t Crc32(uint32_t crc, std::span<const std::byte> bytes) {
  return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

uint32_t Crc32Share(const Source& source, uint64_t offset, uint64_t length,
                    std::span<std::byte> buffer) {
  uint32_t crc = 0;
  const uint64_t end = offset + length;
  while (offset < end) {
    const auto piece = buffer.first(std::min<uint64_t>(buffer.size(), end - offset));
    source.Read(offset, piece);
    crc = Crc32(crc, piece);
    offset += piece.size();
  }
  return static_cast<uint32_t>(crc32_combine(crc, 0, static_cast<z_off_t>(source.size() - end)));
}

void CheckCrc32(const Checksum& expected, uint32_t actual) {
  if (actual == expected.crc32) return;
  Refuse("{} is damaged: its CRC is {:08x}, but {:08x} was recorded; save or fetch it again",
         expected.label, actual, expected.crc32);
}

void VerifyChecksum(const Source& source) {
  if (source.checksum() == nullptr) return;
  std::vector<std::byte> buffer(std::min(source.size(), 256 * kKiB));
  CheckCrc32(*source.checksum(), Crc32Share(source, 0, source.size(), buffer));
}

}  // namespace pdconv
