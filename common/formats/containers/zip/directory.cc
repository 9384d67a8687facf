#include "common/formats/containers/zip/directory.h"

#include <algorithm>
#include <format>

#include "common/base/checked.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/formats/containers/zip/records.h"

namespace pdconv::zip {
namespace {

// If one huge page holds at least this many headers, mapping it is quicker than reading each.
constexpr size_t kMinCrowdedHeaders = 64;

// Consumes a `T` from the front of `bytes`.
template <typename T>
T TakeFront(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) RefuseDamage("has a record that is cut short");
  T value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

template <typename T>
T Parse(std::string_view bytes) {
  return TakeFront<T>(bytes);
}

// Returns the record of type `T` that ends at `end`, if there is one.
template <typename T>
std::optional<T> RecordBefore(const Source& file, uint64_t end) {
  if (end < sizeof(T)) return std::nullopt;
  const T record = Parse<T>(ReadBytes(file, end - sizeof(T), sizeof(T)));
  return record.signature == T::kSignature ? std::optional(record) : std::nullopt;
}

uint64_t FindEndRecord(const Source& file) {
  if (RecordBefore<EndRecord>(file, file.size())) return file.size() - sizeof(EndRecord);
  const uint64_t length = std::min<uint64_t>(file.size(), sizeof(EndRecord) + UINT16_MAX);
  const size_t found = ReadBytes(file, file.size() - length, length).rfind("PK\5\6");
  if (found == std::string::npos || length - found < sizeof(EndRecord)) {
    Refuse(
        "its zip has no directory at its end, so the file is cut short or still being written; "
        "save or fetch it again");
  }
  return file.size() - length + found;
}

DirectoryRecord ParseRecord(std::string_view bytes) {
  const auto record = Parse<DirectoryRecord>(bytes);
  if (record.signature != DirectoryRecord::kSignature) RefuseDamage("directory has a bad record");
  return record;
}

// Some Windows tools separate folders with backslashes.
std::string NormalName(std::string_view stored) {
  std::string name(stored);
  std::ranges::replace(name, '\\', '/');
  return name;
}

size_t HashOfName(std::string_view stored) {
  const std::hash<std::string_view> hash;
  return stored.contains('\\') ? hash(NormalName(stored)) : hash(stored);
}

void ApplyZip64(std::string_view extra, Member& member) {
  while (extra.size() >= sizeof(ExtraField)) {
    const auto field = TakeFront<ExtraField>(extra);
    std::string_view values = extra.substr(0, field.length);
    extra.remove_prefix(values.size());
    if (field.id != ExtraField::kZip64) continue;
    for (uint64_t* value : {&member.size, &member.stored_size, &member.header_offset}) {
      if (*value == UINT32_MAX) *value = TakeFront<uint64_t>(values);
    }
  }
}

}  // namespace

struct Directory::Extent {
  uint64_t offset;
  uint64_t size;
  uint64_t members;
};

Directory::Extent Directory::Locate(const Source& file) {
  uint64_t end = FindEndRecord(file);
  const auto last = Parse<EndRecord>(ReadBytes(file, end, sizeof(EndRecord)));
  Extent directory = {last.directory_offset, last.directory_size, last.members};
  if (RecordBefore<Zip64Locator>(file, end)) {
    const auto wide = RecordBefore<Zip64EndRecord>(file, end - sizeof(Zip64Locator));
    if (!wide) RefuseDamage("lacks its zip64 record");
    directory = {wide->directory_offset, wide->directory_size, wide->members};
    end -= sizeof(Zip64Locator) + sizeof(Zip64EndRecord);
  }
  if (CheckedAdd(directory.offset, directory.size) != end) {
    Refuse(
        "its zip directory is out of place, so the file is damaged or is several archives end to "
        "end; if it is a .distcp file of a distributed checkpoint, pass the whole folder");
  }
  return directory;
}

Directory::Directory(const SourcePtr& file, const Inputs& inputs, const NameListener& on_name)
    : Directory(file, Locate(*file), inputs, on_name) {}

Directory::Directory(const SourcePtr& file, const Extent& extent, const Inputs& inputs,
                     const NameListener& on_name)
    : file_(file), records_(Subrange(file, extent.offset, extent.size)) {
  slots_.reserve(std::min(extent.members, extent.size / sizeof(DirectoryRecord)));
  index_by_name_hash_.reserve(slots_.capacity());
  while (records_.remaining() > 0) {
    inputs.CheckCancelled();
    const uint64_t offset = records_.position();
    const Member member = ReadNextRecord();
    slots_.push_back({HashOfName(member.name), offset, member.header_offset});
    // Two different names with the same 64-bit hash are refused too. That happens only by design.
    if (!index_by_name_hash_.try_emplace(slots_.back().name_hash, member.index).second) {
      RefuseDamage(std::format("has two entries named {}", Quote(member.name)));
    }
    if (on_name(member.name)) DataOffset(member);
  }
  // Writers without zip64 let the count wrap around.
  if (static_cast<uint16_t>(slots_.size()) != static_cast<uint16_t>(extent.members)) {
    RefuseDamage("directory does not list every entry");
  }
  next_crowd_ = 0;
}

std::optional<Member> Directory::Find(std::string_view name) {
  // Try the next record first, since members are mostly wanted in the order they were written.
  if (records_.remaining() > 0) {
    if (Member next = ReadNextRecord(); next.name == name) return next;
  }
  const auto found = index_by_name_hash_.find(HashOfName(name));
  if (found == index_by_name_hash_.end()) return std::nullopt;
  next_record_ = found->second;
  records_.Seek(slots_[next_record_].record_offset);
  Member member = ReadNextRecord();
  return member.name == name ? std::optional(std::move(member)) : std::nullopt;
}

uint64_t Directory::DataOffset(const Member& member) {
  Slot& slot = slots_.at(member.index);
  if (slot.data_offset == 0 && member.index >= next_crowd_) ReadCrowdedHeaders(member.index);
  if (slot.data_offset == 0) {
    slot.ReadHeader(
        ReadBytes(*file_, slot.header_offset, sizeof(LocalHeader) + member.name.size()));
  }
  if (slot.data_offset == 0) {
    RefuseDamage(std::format("directory does not lead to the entry {}", Quote(member.name)));
  }
  return slot.data_offset;
}

Member Directory::ReadNextRecord() {
  const DirectoryRecord record = ParseRecord(records_.View(sizeof(DirectoryRecord)));
  Member member{.index = next_record_++,
                .name = NormalName(records_.View(record.name_length)),
                .flags = record.flags,
                .method = record.method,
                .crc32 = record.crc32,
                .stored_size = record.stored_size,
                .size = record.size,
                .header_offset = record.header_offset};
  ApplyZip64(records_.View(record.extra_length), member);
  records_.Skip(record.comment_length);
  return member;
}

void Directory::ReadCrowdedHeaders(size_t first) {
  const uint64_t begin = slots_[first].header_offset;
  if (begin >= file_->size()) return;
  const uint64_t length = std::min(RoundUp(begin + 1, kHugePageBytes), file_->size()) - begin;
  const auto is_within = [&](size_t index) {
    return index < slots_.size() && slots_[index].header_offset - begin < length;
  };
  for (next_crowd_ = first; is_within(next_crowd_);) ++next_crowd_;
  if (next_crowd_ - first < kMinCrowdedHeaders) return;
  file_->VisitMapped(begin, length, [&](const std::byte* bytes) {
    const std::string_view page(reinterpret_cast<const char*>(bytes), length);
    for (size_t index = first; index < next_crowd_; ++index) {
      slots_[index].ReadHeader(page.substr(slots_[index].header_offset - begin));
    }
  });
}

void Directory::Slot::ReadHeader(std::string_view bytes) {
  if (bytes.size() < sizeof(LocalHeader)) return;
  const auto header = TakeFront<LocalHeader>(bytes);
  if (header.signature == LocalHeader::kSignature && header.name_length <= bytes.size() &&
      HashOfName(bytes.substr(0, header.name_length)) == name_hash) {
    data_offset = header_offset + sizeof header + header.name_length + header.extra_length;
  }
}

void RefuseDamage(std::string_view fault) {
  Refuse("its zip {}; the file is damaged, so save or fetch it again", fault);
}

}  // namespace pdconv::zip
