#include "common/io/checksum.h"

#include <isa-l/crc.h>
#include <isa-l/crc64.h>
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "common/base/error.h"
#include "common/base/sizes.h"

namespace pdconv {
namespace {

// Small enough to stay in the cache between reading and summing.
constexpr uint64_t kSumBufferBytes = 128 * kKiB;

}  // namespace

uint32_t Crc32(uint32_t crc, std::span<const std::byte> bytes) {
  return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

uint32_t Crc32Share(const Source& source, uint64_t offset, uint64_t length) {
  const uint64_t capacity = std::min(length, kSumBufferBytes);
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(capacity);
  uint32_t crc = 0;
  const uint64_t end = offset + length;
  while (offset < end) {
    const auto piece = std::span(buffer.get(), std::min(capacity, end - offset));
    source.Read(offset, piece);
    crc = Crc32(crc, piece);
    offset += piece.size();
  }
  return static_cast<uint32_t>(crc32_combine(crc, 0, static_cast<z_off_t>(source.size() - end)));
}

Digest& Digest::Add(std::string_view field) { return Add(field.size()).Append(field); }

Digest& Digest::Add(uint64_t number) {
  return Append({reinterpret_cast<const char*>(&number), sizeof number});
}

Digest& Digest::Add(const Source& field) {
  Add(field.size());
  for (uint64_t offset = 0; offset < field.size(); offset += kSumBufferBytes) {
    Append(ReadBytes(field, offset, std::min(kSumBufferBytes, field.size() - offset)));
  }
  return *this;
}

Digest& Digest::Append(std::string_view bytes) {
  crc_ = crc64_ecma_refl(crc_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  return *this;
}

std::string Digest::Text() const { return fmt::format("{:016x}", crc_); }

void CheckCrc32(const Checksum& expected, uint32_t actual) {
  if (actual == expected.crc32) return;
  Refuse("{} is damaged: its CRC is {:08x}, but {:08x} was recorded; save or fetch it again",
         expected.label, actual, expected.crc32);
}

void VerifyChecksum(const Source& source) {
  if (source.checksum() == nullptr) return;
  CheckCrc32(*source.checksum(), Crc32Share(source, 0, source.size()));
}

}  // namespace pdconv
