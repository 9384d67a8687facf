#include "common/storage/posix/input_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>

#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/storage/posix/mapped_range.h"

namespace pdconv {
namespace {

// For fewer bytes than this, setting up a mapping costs more than a copy.
constexpr uint64_t kMinMappedBytes = 256 * kKiB;

std::atomic<uint64_t> held_inputs = 0;

bool MayHoldAnotherInput() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 && held_inputs < limit.rlim_cur / 4;
}

// A small cache of descriptors for the input files that do not hold one of their own.
class RecentInputs {
 public:
  static RecentInputs& Get() {
    static RecentInputs recent;
    return recent;
  }

  std::shared_ptr<const Descriptor> Find(const InputFile* file) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(slots_, file, &Slot::first);
    return found == slots_.end() ? nullptr : found->second;
  }

  void Add(const InputFile* file, std::shared_ptr<const Descriptor> descriptor) {
    const std::lock_guard lock(mutex_);
    slots_.emplace_front(file, std::move(descriptor));
    if (slots_.size() > kCapacity) slots_.pop_back();
  }

  void Forget(const InputFile* file) {
    const std::lock_guard lock(mutex_);
    std::erase_if(slots_, [&](const Slot& slot) { return slot.first == file; });
  }

 private:
  using Slot = std::pair<const InputFile*, std::shared_ptr<const Descriptor>>;
  static constexpr size_t kCapacity = 32;

  std::mutex mutex_;
  std::deque<Slot> slots_;
};

}  // namespace

void CheckIsRegularFile(const FileStatus& status, std::string_view path) {
  if (status.kind == FileKind::kFolder) Refuse("{} is a folder; name a file", Quote(path));
  if (status.kind != FileKind::kFile) {
    Refuse("{} is a FIFO or a device, not a regular file; save its data to a file first",
           Quote(path));
  }
}

InputFile::InputFile(FileSystem files, std::string path)
    : files_(std::move(files)), path_(std::move(path)) {
  Descriptor file = files_.Open(path_, O_RDONLY);
  status_ = StatusOf(file, path_);
  CheckIsRegularFile(status_, path_);
  // On network and FUSE volumes, page faults are far slower than reads.
  mappable_ = status_.size >= kMinMappedBytes && IsOnLocalFileSystem(file);
  if (MayHoldAnotherInput()) {
    held_ = std::move(file);
    ++held_inputs;
  } else {
    RecentInputs::Get().Add(this, std::make_shared<Descriptor>(std::move(file)));
  }
}

InputFile::~InputFile() {
  if (held_) {
    --held_inputs;
  } else {
    RecentInputs::Get().Forget(this);
  }
}

void InputFile::CheckUnchanged() const {
  const FileStatus now = held_ ? StatusOf(held_, path_) : files_.Status(path_).value_or(status_);
  if (now.SameFile(status_) && now != status_) FailChanged(path_);
}

void InputFile::Read(uint64_t offset, std::span<std::byte> out) const {
  if (held_) return held_.Read(offset, out, path_);
  Reopen()->Read(offset, out, path_);
}

bool InputFile::VisitMapped(uint64_t offset, uint64_t length, const Visitor& visit) const {
  if (!mappable_ || length < kMinMappedBytes) return false;
  return VisitMappedRange(held_ ? held_ : *Reopen(), offset, length, path_, visit);
}

void InputFile::Prefetch(uint64_t offset, uint64_t length) const {
  if (mappable_) {
    // Sending to /dev/null copies nothing, but it loads the range into the page cache. Unlike
    // posix_fadvise(), it does so in large pages, which are quick to map.
    static const Descriptor nowhere(open("/dev/null", O_WRONLY | O_CLOEXEC));
    auto position = static_cast<off_t>(offset);
    sendfile(nowhere.get(), (held_ ? held_ : *Reopen()).get(), &position, length);
    return;
  }
  // Other volumes may have no cache, so reading now could be wasted, and they get only advice. The
  // kernel acts on at most a few megabytes of each piece of advice.
  constexpr uint64_t kHintBytes = 2 * kMiB;
  for (uint64_t done = 0; done < length; done += kHintBytes) {
    posix_fadvise((held_ ? held_ : *Reopen()).get(), static_cast<off_t>(offset + done),
                  static_cast<off_t>(std::min(kHintBytes, length - done)), POSIX_FADV_WILLNEED);
  }
}

std::shared_ptr<const Descriptor> InputFile::Reopen() const {
  if (auto recent = RecentInputs::Get().Find(this)) return recent;
  std::shared_ptr<const Descriptor> file;
  try {
    file = std::make_shared<Descriptor>(files_.Open(path_, O_RDONLY));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
  }
  if (file == nullptr || StatusOf(*file, path_) != status_) FailChanged(path_);
  RecentInputs::Get().Add(this, file);
  return file;
}

}  // namespace pdconv
