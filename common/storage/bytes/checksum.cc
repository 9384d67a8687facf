#include "common/storage/bytes/checksum.h"

#include <isa-l/crc.h>
#include <isa-l/crc64.h>

#include <algorithm>
#include <bit>
#include <format>

#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

constexpr uint64_t kSumBufferBytes = 128 * kKiB;

}  // namespace

uint32_t Crc32(uint32_t crc, std::span<const std::byte> bytes) {
  return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

Digest& Digest::Add(std::string_view field) { return Add(field.size()).Append(field); }

Digest& Digest::Add(uint64_t number) {
  static_assert(std::endian::native == std::endian::little, "digests are stored on disk");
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

std::string Digest::Text() const { return std::format("{:016x}", crc_); }

std::string Checksum::Label() const {
  return archive ? std::format("{}, entry {}", *archive, Quote(entry)) : "it";
}

void Checksum::Check(uint32_t actual) const {
  if (actual == crc32) return;
  Refuse("{} is damaged: its CRC is {:08x}, but {:08x} was recorded; save or fetch it again",
         Label(), actual, crc32);
}

}  // namespace pdconv
