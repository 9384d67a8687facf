#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/io/byte_reader.h"
#include "common/io/inputs.h"
#include "common/io/source.h"

namespace pdconv::zip {

bool IsZip(std::string_view head);

struct Member {
  std::string name;
  uint16_t flags = 0;
  uint16_t method = 0;
  // 0 if it was not recorded.
  uint32_t crc32 = 0;
  uint64_t stored_size = 0;
  uint64_t size = 0;
  uint64_t header_offset = 0;
};

// A zip or zip64 archive of stored and deflated members. It keeps 16 bytes for each member, and
// reads the directory again on each look-up. Damage fails with kInvalid. For one thread.
class Archive {
 public:
  // `label` names the archive in errors that arise later, when a member's bytes are checked.
  // `on_name` hears each member's name. No CRC covers names, so it returns true to have one checked
  // against the member's own header: for those that might otherwise be taken as absent.
  Archive(SourcePtr file, std::string label, const Inputs& inputs,
          const std::function<bool(std::string_view)>& on_name);

  std::optional<Member> Find(std::string_view name);

  // For payloads: reads only the member's header. The engine inflates it and checks its CRC.
  SourcePtr Open(const Member& member) const;
  // For metadata: checked at once and, if deflated, held in memory.
  SourcePtr Load(const Member& member) const;

 private:
  struct Slot {
    size_t name_hash;
    uint64_t record_offset;
  };

  // The record at the cursor.
  Member ReadRecord();
  void CheckNamesDiffer();
  uint64_t DataOffset(const Member& member) const;
  SourcePtr StoredBytes(const Member& member) const;
  Checksum ChecksumOf(const Member& member) const;

  SourcePtr file_;
  std::string label_;
  ByteReader directory_;
  std::vector<Slot> slots_;  // Sorted by hash.
};

}  // namespace pdconv::zip
