#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "common/io/source.h"

namespace pdconv {

// Continues zip's CRC-32 over `bytes`. Start from 0.
uint32_t Crc32(uint32_t crc, std::span<const std::byte> bytes);

// A 64-bit digest of a sequence of fields. It tells inputs apart; it does not resist forgery.
class Digest {
 public:
  Digest& Add(std::string_view field);
  Digest& Add(uint64_t number);
  // As its bytes would be added, without holding them all.
  Digest& Add(const Source& field);
  // 16 hexadecimal digits.
  std::string Text() const;

 private:
  Digest& Append(std::string_view bytes);

  uint64_t crc_ = 0;
};

// Fails with kInvalid unless `actual` is the recorded sum.
void CheckCrc32(const Checksum& expected, uint32_t actual);

// Sums a whole source now, if it has a checksum. For headers: the engine checks payloads.
void VerifyChecksum(const Source& source);

}  // namespace pdconv
