#include "common/storage/publishing/marks.h"

#include <fcntl.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <format>
#include <sstream>

#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/storage/bytes/checksum.h"

namespace pdconv {
namespace {

constexpr const char* kMarkAttribute = "user.pdconv";
constexpr uint64_t kMaxReceiptBytes = 256 * kMiB;

std::string PlaceText(std::string_view path) { return Digest().Add(path).Text(); }

std::string TimeText(const FileStatus& status) { return std::format(" {}", status.modified_ns); }

std::string MarkText(std::string_view path, std::string_view fingerprint,
                     const FileStatus& status) {
  return std::format("{} {}{}", PlaceText(path), fingerprint, TimeText(status));
}

std::string ReceiptName(std::string_view name) { return std::format(".{:.240}.pdconv", name); }

// The result is not open if the file is missing or forbidden. Any other error fails the job, since
// a temporary fault must not make a file of ours look like someone else's.
Descriptor OpenIfReadable(const Folder& folder, const std::string& name) {
  auto file = folder.TryOpen(name, O_RDONLY);
  if (file) return std::move(*file);
  if (file.error() != ENOENT && file.error() != EACCES)
    FailSystem(file.error(), "examine", folder.label());
  return {};
}

}  // namespace

bool MarkFile(const Descriptor& file, std::string_view path, std::string_view fingerprint) {
  const std::string mark = MarkText(path, fingerprint, StatusOf(file, "the staged output"));
  return Os::Get().SetAttribute(file.get(), kMarkAttribute, mark) == 0;
}

Marks::Marks(const Folder& parent, std::string name) : parent_(parent), name_(std::move(name)) {
  const Descriptor file = OpenIfReadable(parent_, ReceiptName(name_));
  if (!file) return;
  std::string text(std::min(StatusOf(file, parent_.label()).size, kMaxReceiptBytes), '\0');
  file.Read(0, std::as_writable_bytes(std::span(text)), parent_.label());
  std::istringstream fields(std::move(text));
  for (std::string path, mark; getline(fields, path, '\0') && getline(fields, mark, '\0');) {
    receipt_.emplace(path, mark);
  }
}

bool Marks::IsOurs(const std::string& path) const {
  return receipt_.contains(path) || Attribute(path).starts_with(PlaceText(path));
}

bool Marks::IsCurrent(const std::string& path, const FileStatus& status,
                      std::string_view fingerprint) const {
  const std::string wanted = MarkText(path, fingerprint, status);
  const auto [first, last] = receipt_.equal_range(path);
  return Attribute(path) == wanted ||
         std::any_of(first, last, [&](const auto& entry) { return entry.second == wanted; });
}

void Marks::WriteReceipt(const Folder& area, const std::string& staged,
                         std::string_view fingerprint) const {
  std::string text;
  const auto add = [&](const std::string& path, const std::string& mark) {
    text.append(path).append(1, '\0').append(mark).append(1, '\0');
  };
  // The marks of the present output stay in the receipt, in case the new one is never published.
  for (const auto& [path, status] : parent_.Leaves(name_)) {
    for (auto [entry, last] = receipt_.equal_range(path); entry != last; ++entry) {
      if (entry->second.ends_with(TimeText(status))) add(path, entry->second);
    }
  }
  for (const auto& [path, status] : area.Leaves(staged))
    add(path, MarkText(path, fingerprint, status));

  const std::string temporary = staged + ".receipt";
  Descriptor file = area.Open(temporary, O_WRONLY | O_CREAT | O_TRUNC);
  file.Write(0, std::as_bytes(std::span(text)), area.label());
  file.Sync(area.label());
  file.Close(area.label());
  area.Rename(temporary, parent_, ReceiptName(name_));
}

std::string Marks::Attribute(const std::string& path) const {
  const Descriptor file = OpenIfReadable(parent_, JoinPath(name_, path));
  std::array<char, 128> mark;
  const ssize_t length = fgetxattr(file.get(), kMarkAttribute, mark.data(), mark.size());
  return {mark.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

}  // namespace pdconv
