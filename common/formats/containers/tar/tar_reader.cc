#include "common/formats/containers/tar/tar_reader.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <span>

#include "common/base/checked.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/formats/containers/tar/header.h"
#include "common/formats/containers/zip/inflate.h"

namespace pdconv {
namespace tar {
namespace {

[[noreturn]] void RefuseDamagedTar() { Refuse("the tar is damaged; save or fetch it again"); }

std::string_view TextOf(std::span<const char> field) {
  return {field.data(), strnlen(field.data(), field.size())};
}

uint64_t NumberIn(std::string_view text, int base) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  uint64_t value = 0;
  if (std::from_chars(text.begin(), text.end(), value, base).ec != std::errc()) RefuseDamagedTar();
  return value;
}

uint64_t NumberOf(std::span<const char> field) {
  if (field.front() != '\x80') return NumberIn(TextOf(field), 8);
  uint64_t value = 0;
  for (const char byte : field.subspan(1)) {
    value = CheckedMul(value, 256) + static_cast<unsigned char>(byte);
  }
  return value;
}

std::string NameOf(const Header& header) {
  // Only POSIX's dialect has a name prefix. GNU's stores other things in that field.
  const bool has_prefix = TextOf(header.magic) == "ustar" && header.name_prefix.front() != '\0';
  return (has_prefix ? std::string(TextOf(header.name_prefix)) + "/" : "")
      .append(TextOf(header.name));
}

// Finds the members of a tar. It asks for one range after another through offset() and length(),
// and always moves forwards, so it works on an inflating stream as well as on a file.
class Scanner {
 public:
  // The scanner also asks for the content of each member that is shorter than `hold_below`.
  explicit Scanner(uint64_t hold_below) : hold_below_(hold_below) {}

  bool done() const { return wanted_ == Wanted::kNothing; }
  uint64_t offset() const { return offset_; }
  uint64_t length() const { return length_; }

  // Takes the bytes of the range that was asked for.
  void Feed(std::string bytes) {
    if (wanted_ == Wanted::kHeader) return FeedHeader(bytes);
    if (wanted_ == Wanted::kLongName) next_name_ = TextOf(bytes);
    if (wanted_ == Wanted::kAttributes) FeedAttributes(bytes);
    if (wanted_ == Wanted::kContent) found_.back().member.bytes = MemorySource(std::move(bytes));
    WantNextHeader();
  }

  std::vector<TarMember> TakeMembers(const SourcePtr& archive) {
    if (!done()) Refuse("the tar is cut short; save or fetch it again");
    std::vector<TarMember> members;
    members.reserve(found_.size());
    for (auto& [member, offset, size] : found_) {
      if (!member.bytes) member.bytes = Subrange(archive, offset, size);
      members.push_back(std::move(member));
    }
    return members;
  }

 private:
  enum class Wanted { kHeader, kLongName, kAttributes, kContent, kNothing };

  struct Found {
    TarMember member;
    uint64_t offset;
    uint64_t size;
  };

  void WantNextHeader() {
    wanted_ = Wanted::kHeader;
    offset_ = CheckedMul(CeilDiv(CheckedAdd(offset_, length_), kBlockBytes), kBlockBytes);
    length_ = kBlockBytes;
  }

  void FeedHeader(std::string_view block) {
    if (block.find_first_not_of('\0') == std::string_view::npos) {
      wanted_ = Wanted::kNothing;
      return;
    }
    Header header;
    std::memcpy(&header, block.data(), sizeof header);
    if (NumberOf(header.checksum) != header.Sum()) RefuseDamagedTar();
    offset_ += kBlockBytes;
    length_ = NumberOf(header.size);
    if (header.type != Header::kLongName && header.type != Header::kAttributes) {
      return FeedMemberHeader(header);
    }
    if (length_ > kMiB) RefuseDamagedTar();
    wanted_ = header.type == Header::kLongName ? Wanted::kLongName : Wanted::kAttributes;
  }

  void FeedMemberHeader(const Header& header) {
    length_ = std::exchange(next_size_, {}).value_or(length_);
    std::string name = std::exchange(next_name_, {}).value_or(NameOf(header));
    if (header.type != Header::kFile && header.type != '\0') return WantNextHeader();
    if (found_.size() == 2 * kMaxTensors) {
      Refuse("the tar holds more than the limit of {} files", found_.size());
    }
    found_.push_back({{std::move(name)}, offset_, length_});
    if (length_ >= hold_below_) return WantNextHeader();
    wanted_ = Wanted::kContent;
  }

  // Each pax record is "LENGTH KEY=VALUE" and a newline, where LENGTH counts the whole record.
  void FeedAttributes(std::string_view records) {
    while (!records.empty()) {
      const uint64_t length = NumberIn(records, 10);
      const size_t space = records.find(' ');
      if (length > records.size() || space >= length || space + 1 == length) RefuseDamagedTar();
      const std::string_view pair = records.substr(space + 1, length - space - 2);
      if (pair.starts_with("path=")) next_name_ = pair.substr(5);
      if (pair.starts_with("size=")) next_size_ = NumberIn(pair.substr(5), 10);
      records.remove_prefix(length);
    }
  }

  uint64_t hold_below_;
  Wanted wanted_ = Wanted::kHeader;
  uint64_t offset_ = 0;
  uint64_t length_ = kBlockBytes;
  std::optional<std::string> next_name_;
  std::optional<uint64_t> next_size_;
  std::vector<Found> found_;
};

}  // namespace
}  // namespace tar

bool IsTar(std::string_view head) {
  constexpr size_t kMagicAt = offsetof(tar::Header, magic);
  return head.size() > kMagicAt && head.substr(kMagicAt).starts_with("ustar");
}

std::vector<TarMember> ReadTar(const SourcePtr& archive) {
  tar::Scanner scanner(0);
  while (!scanner.done()) scanner.Feed(ReadBytes(*archive, scanner.offset(), scanner.length()));
  return scanner.TakeMembers(archive);
}

std::vector<TarMember> ReadGzippedTar(const SourcePtr& archive, const std::string& label,
                                      const Inputs& inputs) {
  struct NotATar : std::exception {};
  const auto inflate = [archive](const EncodedSource::Sink& sink) {
    Inflate(*archive, Framing::kGzip, sink);
  };
  tar::Scanner scanner(kSmallTarMember + 1);
  uint64_t size = 0;
  std::string gathered;
  const std::shared_ptr<Spool> spool = inputs.MakeSpool();
  const auto scan = [&](std::span<const std::byte> bytes) {
    inputs.CheckCancelled();
    const std::string_view piece(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    const uint64_t start = std::exchange(size, size + piece.size());
    if (start == 0 && !IsTar(piece)) throw NotATar();
    if (size > MaxOutputBytes(archive->size())) {
      Refuse("it inflates past the limit of {}", FormatSize(MaxOutputBytes(archive->size())));
    }
    if (spool) spool->Write(spool->Allocate(bytes.size()), bytes);
    while (!scanner.done() && scanner.offset() <= size) {
      gathered += piece.substr(scanner.offset() + gathered.size() - start,
                               scanner.length() - gathered.size());
      if (gathered.size() < scanner.length()) break;
      scanner.Feed(std::exchange(gathered, {}));
    }
  };
  try {
    inflate(scan);
  } catch (const NotATar&) {
    return {};
  }
  if (spool) return scanner.TakeMembers(spool);
  return scanner.TakeMembers(std::make_shared<EncodedSource>(size, label, inflate));
}

}  // namespace pdconv
