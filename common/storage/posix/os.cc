#include "common/storage/posix/os.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>

#include "common/base/error.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

constexpr mode_t kNewFileMode = 0666;

std::atomic<Os*> replacement_os = nullptr;

}  // namespace

Os& Os::Get() {
  static Os real;
  Os* replacement = replacement_os.load(std::memory_order_acquire);
  return replacement != nullptr ? *replacement : real;
}

void Os::Replace(Os* os) { replacement_os = os; }

int Os::Open(int folder, const char* path, int flags, bool beneath) {
  flags |= O_CLOEXEC;
  if (!beneath) return openat(folder, path, flags, kNewFileMode);
  const open_how how{.flags = static_cast<uint64_t>(flags),
                     .mode = (flags & O_CREAT) != 0 ? kNewFileMode : 0,
                     .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
  return static_cast<int>(syscall(SYS_openat2, folder, path, &how, sizeof how));
}

ssize_t Os::Read(int file, std::span<std::byte> out, uint64_t offset) {
  return pread(file, out.data(), out.size(), static_cast<off_t>(offset));
}

ssize_t Os::Write(int file, std::span<const std::byte> bytes, uint64_t offset) {
  return pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset));
}

int Os::Reserve(int file, uint64_t size) { return fallocate(file, 0, 0, static_cast<off_t>(size)); }

int Os::Truncate(int file, uint64_t size) { return ftruncate(file, static_cast<off_t>(size)); }

int Os::SetAttribute(int file, const char* name, std::string_view value) {
  return fsetxattr(file, name, value.data(), value.size(), 0);
}

int Os::Sync(int file) { return fsync(file); }

int Os::SyncFileSystem(int file) { return syncfs(file); }

int Os::Close(int file) { return close(file); }

int Os::Rename(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  return renameat2(from_folder, from, to_folder, to, flags);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

ErrnoOr<Descriptor> Descriptor::FromOpen(int result) {
  if (result < 0) return std::unexpected(errno);
  return Descriptor(result);
}

void Descriptor::Read(uint64_t offset, std::span<std::byte> out, std::string_view path) const {
  while (!out.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(Os::Get().Read(number_, out, offset));
    if (count < 0) FailSystem(errno, "read", path);
    if (count == 0) FailChanged(path);
    out = out.subspan(count);
    offset += count;
  }
}

ErrnoOr<> Descriptor::TryWrite(uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(Os::Get().Write(number_, bytes, offset));
    if (count <= 0) return std::unexpected(count < 0 ? errno : EIO);
    bytes = bytes.subspan(count);
    offset += count;
  }
  return {};
}

void Descriptor::Write(uint64_t offset, std::span<const std::byte> bytes,
                       std::string_view path) const {
  if (const auto written = TryWrite(offset, bytes); !written)
    FailSystem(written.error(), "write", path);
}

void Descriptor::Sync(std::string_view path) const {
  if (Os::Get().Sync(number_) != 0) FailSystem(errno, "sync", path);
}

void Descriptor::Close(std::string_view path) {
  if (Os::Get().Close(std::exchange(number_, -1)) != 0) FailSystem(errno, "close", path);
}

void FailChanged(std::string_view path) {
  Fail(ErrorKind::kRetry,
       "{} changed or became unreadable while it was being read; try again once it is complete",
       Quote(path));
}

}  // namespace pdconv
