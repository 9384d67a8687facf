#include "common/formats/containers/tar/tar_writer.h"

#include <bit>
#include <cstring>
#include <format>
#include <span>

#include "common/base/sizes.h"
#include "common/formats/containers/tar/header.h"

namespace pdconv::tar {
namespace {

void PutText(std::span<char> field, std::string_view text) {
  text.copy(field.data(), field.size());
}

void PutNumber(std::span<char> field, uint64_t value) {
  const std::string octal = std::format("{:0{}o}", value, field.size() - 1);
  if (octal.size() < field.size()) return PutText(field, octal);
  field.front() = '\x80';
  static_assert(std::endian::native == std::endian::little);
  const uint64_t big_endian = std::byteswap(value);
  std::memcpy(field.last(sizeof big_endian).data(), &big_endian, sizeof big_endian);
}

// Returns a segment to which literal bytes can be appended. That is the last one, unless it already
// ends in a tensor.
Segment& OpenSegment(OutputFile& archive) {
  const bool is_open = !archive.segments.empty() && archive.segments.back().name.empty();
  return is_open ? archive.segments.back() : archive.segments.emplace_back();
}

void AppendRecord(OutputFile& archive, char type, std::string_view name, Segment content) {
  const uint64_t size = content.size();
  Header header{};
  PutText(header.name, name);
  PutNumber(header.mode, 0644);
  PutNumber(header.size, size);
  header.type = type;
  PutText(header.magic, "ustar  ");
  PutNumber(header.checksum, header.Sum());

  Segment& open = OpenSegment(archive);
  open.literal.append(reinterpret_cast<const char*>(&header), sizeof header);
  content.literal.insert(0, open.literal);
  open = std::move(content);
  OpenSegment(archive).literal.append(RoundUp(size, kBlockBytes) - size, '\0');
}

}  // namespace

void AppendMember(OutputFile& archive, std::string_view name, Segment content) {
  if (name.size() > sizeof Header::name) {
    AppendRecord(archive, Header::kLongName, "././@LongLink", {std::string(name) + '\0'});
  }
  AppendRecord(archive, Header::kFile, name, std::move(content));
}

void AppendEnd(OutputFile& archive) { OpenSegment(archive).literal.append(2 * kBlockBytes, '\0'); }

}  // namespace pdconv::tar
