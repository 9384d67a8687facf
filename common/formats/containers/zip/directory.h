#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/storage/bytes/byte_reader.h"
#include "common/storage/inputs/inputs.h"

namespace pdconv::zip {

struct Member {
  // The member's position in the directory.
  size_t index = 0;
  std::string name;
  uint16_t flags = 0;
  uint16_t method = 0;
  // This is 0 if the writer recorded no CRC.
  uint32_t crc32 = 0;
  uint64_t stored_size = 0;
  uint64_t size = 0;
  uint64_t header_offset = 0;
};

// Is called with each member's name, and returns true to have the name checked against the member's
// own header at once. No CRC covers names, so without that check a damaged name would make an
// optional member look absent.
using NameListener = std::function<bool(std::string_view)>;

// Finds the members of a zip or zip64 file. To save memory it stores only hashes of their names,
// and reads a member's record again on each look-up. Damage fails with kInvalid. A directory is for
// one thread.
class Directory {
 public:
  Directory(const SourcePtr& file, const Inputs& inputs, const NameListener& on_name);

  size_t size() const { return slots_.size(); }
  std::optional<Member> Find(std::string_view name);
  // Returns where the member's stored bytes start. Finding that takes a read of its own header.
  uint64_t DataOffset(const Member& member);

 private:
  struct Extent;
  struct Slot {
    size_t name_hash;
    uint64_t record_offset;
    uint64_t header_offset;
    // This is 0 until the header has been read.
    uint64_t data_offset = 0;

    // Sets `data_offset` if `bytes` start with this member's header and name, and else does
    // nothing.
    void ReadHeader(std::string_view bytes);
  };

  Directory(const SourcePtr& file, const Extent& extent, const Inputs& inputs,
            const NameListener& on_name);

  static Extent Locate(const Source& file);
  Member ReadNextRecord();
  void ReadCrowdedHeaders(size_t first);

  SourcePtr file_;
  ByteReader records_;
  size_t next_record_ = 0;
  std::vector<Slot> slots_;
  boost::unordered_flat_map<size_t, size_t> index_by_name_hash_;
  size_t next_crowd_ = 0;
};

[[noreturn]] void RefuseDamage(std::string_view fault);

}  // namespace pdconv::zip
