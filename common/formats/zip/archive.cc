#include "common/formats/zip/archive.h"

#include <algorithm>

#include "common/base/checked.h"
#include "common/base/text.h"
#include "common/formats/zip/inflate.h"
#include "common/formats/zip/records.h"
#include "common/io/checksum.h"

namespace pdconv::zip {
namespace {

constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;
constexpr uint16_t kEncryptedFlag = 1;
constexpr uint64_t kBestDeflateRatio = 1032;

[[noreturn]] void RefuseDamage(std::string_view fault) {
  Refuse("its zip {}; the file is damaged, so save or fetch it again", fault);
}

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

// The `T` that ends at `end`, if there is one.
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

struct Directory {
  uint64_t offset;
  uint64_t size;
  uint64_t members;
};

Directory FindDirectory(const Source& file) {
  uint64_t end = FindEndRecord(file);
  const auto last = Parse<EndRecord>(ReadBytes(file, end, sizeof(EndRecord)));
  Directory directory = {last.directory_offset, last.directory_size, last.members};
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

SourcePtr DirectoryBytes(const SourcePtr& file) {
  const Directory directory = FindDirectory(*file);
  return Subrange(file, directory.offset, directory.size);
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

void CheckReadable(const Member& member) {
  if ((member.flags & kEncryptedFlag) != 0) {
    Refuse("its zip is encrypted; unzip it, then zip it again without a password");
  }
  if (member.method != kStored && member.method != kDeflated) {
    Refuse("its entry {} is compressed by method {}; unzip it, then zip it again with deflate",
           Quote(member.name), member.method);
  }
  if (member.method == kStored ? member.size != member.stored_size
                               : member.size / kBestDeflateRatio > member.stored_size) {
    RefuseDamage(fmt::format("gives {} an impossible size", Quote(member.name)));
  }
}

void InflateChecked(const Source& stored, const Checksum& expected,
                    const EncodedSource::Sink& sink) {
  uint32_t crc = 0;
  Inflate(stored, Framing::kRaw, [&](std::span<const std::byte> piece) {
    crc = Crc32(crc, piece);
    sink(piece);
  });
  if (expected.crc32 != 0) CheckCrc32(expected, crc);
}

}  // namespace

bool IsZip(std::string_view head) { return head.starts_with("PK\3\4"); }

Archive::Archive(SourcePtr file, std::string label, const Inputs& inputs,
                 const std::function<bool(std::string_view)>& on_name)
    : file_(std::move(file)), label_(std::move(label)), directory_(DirectoryBytes(file_)) {
  while (directory_.remaining() > 0) {
    inputs.CheckCancelled();
    const uint64_t offset = directory_.position();
    const Member member = ReadRecord();
    slots_.push_back({std::hash<std::string_view>()(member.name), offset});
    if (on_name(member.name)) DataOffset(member);
  }
  // Writers without zip64 let the count wrap around.
  if (static_cast<uint16_t>(slots_.size()) !=
      static_cast<uint16_t>(FindDirectory(*file_).members)) {
    RefuseDamage("directory does not list every entry");
  }
  slots_.shrink_to_fit();
  std::ranges::sort(slots_, {}, &Slot::name_hash);
  CheckNamesDiffer();
}

Member Archive::ReadRecord() {
  const DirectoryRecord record = ParseRecord(directory_.View(sizeof(DirectoryRecord)));
  Member member{.name = NormalName(directory_.View(record.name_length)),
                .flags = record.flags,
                .method = record.method,
                .crc32 = record.crc32,
                .stored_size = record.stored_size,
                .size = record.size,
                .header_offset = record.header_offset};
  ApplyZip64(directory_.View(record.extra_length), member);
  directory_.Skip(record.comment_length);
  return member;
}

// Two names that only share a hash count too: that takes design, never chance.
void Archive::CheckNamesDiffer() {
  const auto twin = std::ranges::adjacent_find(slots_, {}, &Slot::name_hash);
  if (twin == slots_.end()) return;
  directory_.Seek(twin->record_offset);
  RefuseDamage(fmt::format("has two entries named {}", Quote(ReadRecord().name)));
}

std::optional<Member> Archive::Find(std::string_view name) {
  // Storages are mostly wanted in the order in which they were written.
  if (directory_.remaining() > 0) {
    if (Member next = ReadRecord(); next.name == name) return next;
  }
  const size_t hash = std::hash<std::string_view>()(name);
  const auto slot = std::ranges::lower_bound(slots_, hash, {}, &Slot::name_hash);
  if (slot == slots_.end() || slot->name_hash != hash) return std::nullopt;
  directory_.Seek(slot->record_offset);
  Member member = ReadRecord();
  return member.name == name ? std::optional(std::move(member)) : std::nullopt;
}

uint64_t Archive::DataOffset(const Member& member) const {
  const std::string bytes =
      ReadBytes(*file_, member.header_offset, sizeof(LocalHeader) + member.name.size());
  std::string_view rest = bytes;
  const auto header = TakeFront<LocalHeader>(rest);
  if (header.signature != LocalHeader::kSignature || header.name_length != rest.size() ||
      NormalName(rest) != member.name) {
    RefuseDamage(fmt::format("directory does not lead to the entry {}", Quote(member.name)));
  }
  return member.header_offset + bytes.size() + header.extra_length;
}

SourcePtr Archive::StoredBytes(const Member& member) const {
  CheckReadable(member);
  const uint64_t offset = DataOffset(member);
  if (member.method == kStored && member.crc32 != 0) {
    return ChecksummedSubrange(file_, offset, member.size, ChecksumOf(member));
  }
  return Subrange(file_, offset, member.stored_size);
}

Checksum Archive::ChecksumOf(const Member& member) const {
  const std::string_view name = member.name;
  return {member.crc32,
          fmt::format("{}, entry {}", label_, Quote(name.substr(name.find('/') + 1)))};
}

SourcePtr Archive::Open(const Member& member) const {
  SourcePtr stored = StoredBytes(member);
  if (member.method == kStored) return stored;
  // The source puts its label before any error.
  const Checksum checksum = {member.crc32, "it"};
  return std::make_shared<EncodedSource>(
      member.size, ChecksumOf(member).label,
      [stored, checksum](const auto& sink) { InflateChecked(*stored, checksum, sink); });
}

SourcePtr Archive::Load(const Member& member) const {
  SourcePtr stored = StoredBytes(member);
  if (member.method == kStored) {
    VerifyChecksum(*stored);
    return stored;
  }
  std::string bytes;
  InflateChecked(*stored, ChecksumOf(member), [&](std::span<const std::byte> piece) {
    if (piece.size() > member.size - bytes.size()) {
      RefuseDamage(fmt::format("entry {} is longer than it claims", Quote(member.name)));
    }
    bytes.append(reinterpret_cast<const char*>(piece.data()), piece.size());
  });
  return MemorySource(std::move(bytes));
}

}  // namespace pdconv::zip
