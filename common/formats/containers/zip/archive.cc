#include "common/formats/containers/zip/archive.h"

#include <format>

#include "common/base/text.h"
#include "common/formats/containers/zip/inflate.h"
#include "common/storage/bytes/checksummed_source.h"

namespace pdconv::zip {
namespace {

constexpr uint16_t kStored = 0;
constexpr uint16_t kDeflated = 8;
constexpr uint16_t kEncryptedFlag = 1;
constexpr uint64_t kBestDeflateRatio = 1032;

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
    RefuseDamage(std::format("gives {} an impossible size", Quote(member.name)));
  }
}

void InflateChecked(const Source& stored, const Checksum& expected,
                    const EncodedSource::Sink& sink) {
  uint32_t crc = 0;
  Inflate(stored, Framing::kRaw, [&](std::span<const std::byte> piece) {
    crc = Crc32(crc, piece);
    sink(piece);
  });
  if (expected.crc32 != 0) expected.Check(crc);
}

}  // namespace

bool IsZip(std::string_view head) { return head.starts_with("PK\3\4"); }

Archive::Archive(SourcePtr file, std::string label, const Inputs& inputs,
                 const NameListener& on_name)
    : file_(std::move(file)),
      label_(std::make_shared<std::string>(std::move(label))),
      directory_(file_, inputs, on_name),
      opened_(directory_.size()) {}

const SourcePtr& Archive::Open(const Member& member) {
  SourcePtr& opened = opened_.at(member.index);
  if (opened) return opened;
  SourcePtr stored = StoredBytes(member);
  if (member.method == kStored) return opened = std::move(stored);
  // The source puts its label before any error, so the checksum needs none.
  const auto inflate = [stored, crc32 = member.crc32](const auto& sink) {
    InflateChecked(*stored, {crc32}, sink);
  };
  return opened = std::make_shared<EncodedSource>(member.size, ChecksumOf(member).Label(), inflate);
}

SourcePtr Archive::Load(const Member& member) {
  SourcePtr stored = StoredBytes(member);
  if (member.method == kStored) {
    VerifyChecksum(*stored);
    return stored;
  }
  std::string bytes;
  InflateChecked(*stored, ChecksumOf(member), [&](std::span<const std::byte> piece) {
    if (piece.size() > member.size - bytes.size()) {
      RefuseDamage(std::format("entry {} is longer than it claims", Quote(member.name)));
    }
    bytes.append(reinterpret_cast<const char*>(piece.data()), piece.size());
  });
  return MemorySource(std::move(bytes));
}

SourcePtr Archive::StoredBytes(const Member& member) {
  CheckReadable(member);
  const uint64_t offset = directory_.DataOffset(member);
  if (member.method == kStored && member.crc32 != 0) {
    return std::make_shared<ChecksummedSource>(file_, offset, member.size, ChecksumOf(member));
  }
  return Subrange(file_, offset, member.stored_size);
}

Checksum Archive::ChecksumOf(const Member& member) const {
  return {member.crc32, label_, member.name.substr(member.name.find('/') + 1)};
}

}  // namespace pdconv::zip
