#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "common/storage/bytes/source.h"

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

// The CRC-32 that an archive records for one of its entries.
struct Checksum {
  uint32_t crc32 = 0;
  // Kept apart, since few labels are ever wanted. Null if an error's context names the bytes.
  std::shared_ptr<const std::string> archive;
  std::string entry;

  // "'model.pt', entry 'data/3'".
  std::string Label() const;
  // Fails with kInvalid unless `actual` is the recorded sum.
  void Check(uint32_t actual) const;
};

}  // namespace pdconv
