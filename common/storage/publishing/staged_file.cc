#include "common/storage/publishing/staged_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <format>

#include "common/base/error.h"
#include "common/base/sizes.h"

namespace pdconv {
namespace {

constexpr uint64_t kMinDirectBytes = kMiB;
constexpr uint64_t kMaxDirtyBytes = 32 * kMiB;

}  // namespace

StagedFile::StagedFile(Descriptor file, uint64_t size, std::string path, std::string path_in_output)
    : file_(std::move(file)),
      size_(size),
      path_(std::move(path)),
      path_in_output_(std::move(path_in_output)) {
  if (is_small()) return;
  if (TEMP_FAILURE_RETRY(Os::Get().Reserve(file_.get(), RoundUp(size_, kBlockBytes))) != 0 &&
      errno != EOPNOTSUPP && errno != EINVAL && errno != ENOSYS) {
    FailSystem(errno, std::format("reserve {} for", FormatSize(size_)), path_);
  }
  direct_ = fcntl(file_.get(), F_SETFL, O_DIRECT) == 0;
}

bool StagedFile::is_small() const { return size_ < kMinDirectBytes; }

void StagedFile::Write(uint64_t offset, std::span<const std::byte> bytes) {
  if (direct_) {
    const auto written = file_.TryWrite(offset, bytes);
    if (written) return;
    if (written.error() != EINVAL) FailSystem(written.error(), "write", path_);
    // The file system accepted O_DIRECT but cannot do this write with it.
    fcntl(file_.get(), F_SETFL, 0);
    direct_ = false;
  }
  WriteBuffered(offset, bytes.first(std::min<uint64_t>(bytes.size(), size_ - offset)));
}

void StagedFile::WriteBuffered(uint64_t offset, std::span<const std::byte> bytes) {
  file_.Write(offset, bytes, path_);
  if (is_small()) return;
  // Start writing these bytes to the disk now, so that the sync below has little to wait for.
  sync_file_range(file_.get(), static_cast<off_t>(offset), std::ssize(bytes),
                  SYNC_FILE_RANGE_WRITE);
  const std::lock_guard lock(flush_mutex_);
  dirty_bytes_ += bytes.size();
  if (dirty_bytes_ < kMaxDirtyBytes) return;
  dirty_bytes_ = 0;
  file_.Sync(path_);
  posix_fadvise(file_.get(), 0, 0, POSIX_FADV_DONTNEED);
}

Descriptor StagedFile::Release() {
  if (!is_small() && Os::Get().Truncate(file_.get(), size_) != 0) FailSystem(errno, "write", path_);
  return std::move(file_);
}

}  // namespace pdconv
