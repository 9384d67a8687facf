#include "common/storage/publishing/staging_area.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/error.h"
#include "common/storage/bytes/checksum.h"

namespace pdconv {
namespace {

std::string AreaName(const std::string& output_name) {
  return ".pdconv-" + Digest().Add(output_name).Text();
}

std::string LockName(const std::string& id) { return id + ".lock"; }

// Another job may remove a lock file after we have opened it, and a lock on it then guards nothing.
bool IsStillLinked(const Folder& area, const std::string& id, const Descriptor& lock) {
  const auto linked = area.Status(LockName(id));
  return linked && linked->SameFile(StatusOf(lock, area.label()));
}

// Some cluster file systems are mounted without locks. Jobs still run there, and each removes its
// own entries, but none can tell that another's are abandoned.
bool LacksLocks(int code) { return code == ENOSYS || code == ENOLCK || code == EOPNOTSUPP; }

}  // namespace

StagingArea::Claim::~Claim() {
  if (!lock_ || retained_) return;
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0 || LacksLocks(errno)) {
    area_.RemoveEntries(id_, lock_);
  }
}

StagingArea::StagingArea(const Folder& parent, std::string output_name)
    : parent_(parent),
      output_name_(std::move(output_name)),
      folder_(parent.MakeFolder(AreaName(output_name_))) {}

StagingArea::~StagingArea() {
  unlinkat(parent_.descriptor().get(), AreaName(output_name_).c_str(), AT_REMOVEDIR);
}

bool StagingArea::Exists(const Folder& parent, const std::string& output_name) {
  return parent.Status(AreaName(output_name)).has_value();
}

StagingArea::Claim StagingArea::Acquire(const std::string& id, bool exclusive) {
  for (;;) {
    auto lock = folder_.TryOpen(LockName(id), O_RDWR | O_CREAT);
    if (!lock) {
      if (lock.error() != ENOENT && lock.error() != ESTALE)
        FailSystem(lock.error(), "create", folder_.label());
      // The last job to leave removed the area before we had anything in it.
      folder_ = parent_.MakeFolder(AreaName(output_name_));
      continue;
    }
    if (TEMP_FAILURE_RETRY(flock(lock->get(), exclusive ? LOCK_EX : LOCK_SH)) != 0 &&
        !LacksLocks(errno)) {
      FailSystem(errno, "lock", folder_.label());
    }
    if (IsStillLinked(folder_, id, *lock)) return {*this, id, std::move(*lock)};
  }
}

std::vector<std::string> StagingArea::Ids() const {
  std::vector<std::string> ids = folder_.List();
  for (std::string& name : ids) name.resize(std::min(name.size(), name.find('.')));
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

void StagingArea::Sweep(const std::function<bool(const std::string& id)>& removable) const {
  for (const std::string& id : Ids()) {
    if (!removable(id)) continue;
    const auto lock = folder_.TryOpen(LockName(id), O_RDWR | O_CREAT);
    if (lock && flock(lock->get(), LOCK_EX | LOCK_NB) == 0) RemoveEntries(id, *lock);
  }
}

void StagingArea::RemoveEntries(const std::string& id, const Descriptor& lock) const noexcept {
  try {
    if (!IsStillLinked(folder_, id, lock)) return;
    for (const std::string& name : folder_.List()) {
      if (name == id + kMovedAside && !parent_.Status(output_name_)) {
        folder_.Rename(name, parent_, output_name_);
      } else if (name.starts_with(id + ".") && name != LockName(id)) {
        folder_.Remove(name);
      }
    }
    folder_.Remove(LockName(id));
  } catch (const std::exception&) {
    return;  // The next job on this output tries again.
  }
}

}  // namespace pdconv
