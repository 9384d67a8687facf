// The fixed parts of zip's records, as PKWARE's APPNOTE.TXT lays them out.
#pragma once

#include <bit>
#include <cstdint>

namespace pdconv::zip {

// The records are copied straight from the file, whose numbers are little-endian.
static_assert(std::endian::native == std::endian::little);

struct [[gnu::packed]] LocalHeader {
  static constexpr uint32_t kSignature = 0x04034b50;

  uint32_t signature;
  uint16_t version_needed, flags, method, time, date;
  uint32_t crc32, stored_size, size;
  uint16_t name_length, extra_length;
};

struct [[gnu::packed]] DirectoryRecord {
  static constexpr uint32_t kSignature = 0x02014b50;

  uint32_t signature;
  uint16_t version_made, version_needed, flags, method, time, date;
  uint32_t crc32, stored_size, size;
  uint16_t name_length, extra_length, comment_length, disk, internal_attributes;
  uint32_t external_attributes, header_offset;
};

struct [[gnu::packed]] ExtraField {
  // This field holds the size, the stored size and the header offset as 64 bits each, but only
  // those of them that overflowed 32 bits.
  static constexpr uint16_t kZip64 = 1;

  uint16_t id, length;
};

// An archive ends with its directory, then a Zip64EndRecord and a Zip64Locator if it is zip64, and
// then an EndRecord and a comment.
struct [[gnu::packed]] Zip64EndRecord {
  static constexpr uint32_t kSignature = 0x06064b50;

  uint32_t signature;
  uint64_t record_size;
  uint16_t version_made, version_needed;
  uint32_t disk, directory_disk;
  uint64_t members_on_disk, members, directory_size, directory_offset;
};

struct [[gnu::packed]] Zip64Locator {
  static constexpr uint32_t kSignature = 0x07064b50;

  uint32_t signature;
  uint32_t disk;
  uint64_t end_record_offset;
  uint32_t disks;
};

struct [[gnu::packed]] EndRecord {
  static constexpr uint32_t kSignature = 0x06054b50;

  uint32_t signature;
  uint16_t disk, directory_disk, members_on_disk, members;
  uint32_t directory_size, directory_offset;
  uint16_t comment_length;
};

}  // namespace pdconv::zip
