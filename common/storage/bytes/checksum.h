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

// A 64-bit digest of a sequence of fields. It tells different inputs apart, but it is a CRC and
// does not resist forgery.
class Digest {
 public:
  Digest& Add(std::string_view field);
  Digest& Add(uint64_t number);
  // Has the same effect as adding the source's bytes, but never holds them all in memory.
  Digest& Add(const Source& field);
  // Returns the digest as 16 hexadecimal digits.
  std::string Text() const;

 private:
  Digest& Append(std::string_view bytes);

  uint64_t crc_ = 0;
};

// The CRC-32 that an archive records for one of its entries.
struct Checksum {
  uint32_t crc32 = 0;
  // The names are stored separately and joined by Label(), which is needed only for an error.
  // `archive` is null if the caller's error context already names the bytes.
  std::shared_ptr<const std::string> archive;
  std::string entry;

  // Names the bytes in a message, such as "'model.pt', entry 'data/3'".
  std::string Label() const;
  // Fails with kInvalid unless `actual` is the recorded sum.
  void Check(uint32_t actual) const;
};

}  // namespace pdconv
