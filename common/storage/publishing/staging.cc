// How an output is published:
//   1. Its files are written in the staging area, marked, synced and closed.
//   2. Its folder, if it is one, is synced.
//   3. The job takes its turn, and checks that the destination is as it found it.
//   4. The job commits: from here on it cannot be cancelled.
//   5. One rename puts the output in place, and any earlier one in the staging area.
//   6. The parent folder is synced. If that fails, step 5 is undone.
//   7. The staging area is removed, and the earlier output with it.
#include "common/storage/publishing/staging.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "common/base/random_id.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/storage/posix/spool_file.h"
#include "common/storage/publishing/marks.h"

namespace pdconv {
namespace {

// Past this many files, all but the large are synced together: one flush of the disk, not one each.
constexpr size_t kMaxSinglySyncedFiles = 64;
constexpr uint64_t kMaxDeferredBytes = 128 * kMiB;

std::string StagedName(const StagingArea::Claim& claim) { return claim.id() + ".new"; }

bool IsPartsId(const std::string& id) { return id.starts_with(std::string(kPartsKey) + "-"); }

bool IsUnsupported(int code) { return code == EINVAL || code == ENOSYS || code == EOPNOTSUPP; }

// A volume that refuses this gives all its files the same permissions anyway.
void SetPermissions(const Descriptor& file, std::optional<uint32_t> permissions) {
  if (permissions) fchmod(file.get(), *permissions);
}

}  // namespace

Staging::Staging(Destination destination, StagingOptions options)
    : destination_(std::move(destination)),
      options_(std::move(options)),
      replaced_(destination_.CheckReplaceable(options_.is_folder, options_.overwrite)),
      parent_(destination_.MakeParent()),
      area_(parent_, destination_.name()),
      own_(area_.Acquire(RandomId(), /*exclusive=*/true)) {
  const bool is_part = options_.retain_key == kPartsKey;
  const std::string retained_id = options_.retain_key + "-" + options_.fingerprint;
  area_.Sweep([&](const std::string& id) {
    return id != own_.id() && id != retained_id &&
           (!IsPartsId(id) || (is_part && options_.overwrite));
  });
  // The sweep may have put back an output that a killed job had moved aside.
  if (!replaced_) replaced_ = destination_.CheckReplaceable(options_.is_folder, options_.overwrite);
  if (is_part) CheckNoOtherParts(retained_id);
  if (!options_.retain_key.empty()) {
    retained_.emplace(area_.Acquire(retained_id, /*exclusive=*/false));
    Preserve(true);
  }
  needs_receipt_ = !MarkFile(own_.lock(), "", options_.fingerprint);
  InheritPermissions();
  if (options_.is_folder) own_folder_ = MakeStagedFolder(own_);
}

void Staging::Expect(size_t file_count, uint64_t bytes) {
  defers_syncs_ = file_count > kMaxSinglySyncedFiles;
  struct statvfs space{};
  if (fstatvfs(parent_.descriptor().get(), &space) != 0 || space.f_blocks == 0) return;
  const uint64_t free = space.f_bfree * space.f_frsize;
  if (bytes <= free) return;
  Fail(ErrorKind::kRetry, "{} needs {}, but its disk has {} free; free some space and try again",
       Quote(destination_.path()), FormatSize(bytes), FormatSize(free));
}

std::unique_ptr<StagedFile> Staging::Create(const std::string& path, uint64_t size) {
  constexpr int kFlags = O_WRONLY | O_CREAT | O_EXCL;
  if (path.find('/') != std::string::npos) {
    own_folder_->MakeFolder(ParentPath(path));
    needs_wide_sync_ = true;
  }
  Descriptor file =
      own_folder_ ? own_folder_->Open(path, kFlags) : area_.folder().Open(StagedName(own_), kFlags);
  SetPermissions(file, file_permissions_);
  return std::make_unique<StagedFile>(std::move(file), size, JoinPath(destination_.path(), path),
                                      path);
}

void Staging::Finish(StagedFile& file) {
  Descriptor written = file.Release();
  if (!MarkFile(written, file.path_in_output(), options_.fingerprint)) needs_receipt_ = true;
  if (defers_syncs_ && (file.is_small() || (file.is_direct() && file.size() < kMaxDeferredBytes))) {
    needs_wide_sync_ = true;
    // A direct file leaves only its metadata dirty.
    const uint64_t bytes = file.is_direct() ? kBlockBytes : RoundUp(file.size(), kBlockBytes);
    const uint64_t before = deferred_bytes_.fetch_add(bytes);
    if (before % kMaxDeferredBytes + bytes >= kMaxDeferredBytes) SyncFileSystem();
  } else {
    written.Sync(file.path());
  }
  written.Close(file.path());
}

std::shared_ptr<Spool> Staging::MakeSpool() const {
  const std::string name = own_.id() + ".spool";
  Descriptor file = area_.folder().Open(name, O_RDWR | O_CREAT | O_EXCL);
  area_.folder().Remove(name);
  return std::make_shared<SpoolFile>(std::move(file), destination_.path());
}

void Staging::Retain(const std::vector<std::string>& paths) {
  if (needs_wide_sync_) SyncFileSystem();
  // A twin's files must not slip into a folder that is being published, or has been.
  TakeTurn();
  const Folder kept = MakeStagedFolder(*retained_);
  for (const std::string& path : paths) {
    const std::string folder = ParentPath(path);
    const std::string name = BaseName(path);
    own_folder_->MakeFolder(folder).Rename(name, kept.MakeFolder(folder), name);
  }
  SyncFolder(kept);
  area_.folder().Sync();
  parent_.Sync();
  turn_.reset();
}

bool Staging::IsRetained(const std::string& path) const {
  return retained_ && area_.folder().Status(JoinPath(StagedName(*retained_), path));
}

void Staging::TakeTurn() {
  if (!turn_) turn_.emplace(area_.Acquire("turn", /*exclusive=*/true));
}

void Staging::Publish(const std::function<void(const std::string& id)>& commit) {
  const std::string staged = StagedName(retained_ ? *retained_ : own_);
  // Kept files too: the job that kept them may have been killed before it synced their folder.
  if (own_folder_) SyncFolder(area_.folder().MakeFolder(staged));
  TakeTurn();
  CheckDestinationUnchanged();
  commit(OutputId(area_.folder(), staged));
  if (needs_receipt_ && (options_.is_folder || options_.remembered)) {
    Marks(parent_, destination_.name()).WriteReceipt(area_.folder(), staged, options_.fingerprint);
  }
  SwapIn(staged);
  if (retained_) {
    // The kept name now holds the earlier output, which no other job may take for finished work.
    area_.folder().TryRename(staged, area_.folder(), own_.id() + ".replaced");
    Preserve(false);
  }
  turn_.reset();
  try {
    area_.Sweep(IsPartsId);
  } catch (const Error&) {
    return;  // The output is in place, and the next job tidies up.
  }
}

// A private output stays private. Another user's would become unreadable to that user.
void Staging::InheritPermissions() {
  if (!replaced_ || replaced_->owner != geteuid()) return;
  if (options_.is_folder) folder_permissions_ = replaced_->permissions | S_IRWXU;
  parent_.ForEachLeaf(destination_.name(), [&](const std::string&, const FileStatus& status) {
    if (status.kind != FileKind::kFile) return;
    file_permissions_ =
        (file_permissions_.value_or(DEFFILEMODE) & status.permissions) | S_IRUSR | S_IWUSR;
  });
}

Folder Staging::MakeStagedFolder(const StagingArea::Claim& claim) const {
  Folder folder = area_.folder().MakeFolder(StagedName(claim));
  SetPermissions(folder.descriptor(), folder_permissions_);
  return folder;
}

void Staging::CheckNoOtherParts(const std::string& retained_id) const {
  for (const std::string& id : area_.Ids()) {
    if (!IsPartsId(id) || id == retained_id) continue;
    Refuse(
        "other parts of {} were made from another input or with other options; give every part "
        "the same, or add --overwrite to discard those parts",
        Quote(destination_.path()));
  }
}

void Staging::SyncFolder(const Folder& folder) {
  if (needs_wide_sync_) SyncFileSystem();
  folder.Sync();
}

void Staging::SyncFileSystem() const {
  if (Os::Get().SyncFileSystem(area_.folder().descriptor().get()) != 0) {
    FailSystem(errno, "sync", destination_.path());
  }
}

void Staging::CheckDestinationUnchanged() const {
  const auto now = parent_.Status(destination_.name());
  if (now && !(replaced_ && now->SameFile(*replaced_))) FailOvertaken();
  if (now) destination_.CheckReplaceable(options_.is_folder, options_.overwrite);
}

void Staging::SwapIn(const std::string& staged) const {
  const Folder& area = area_.folder();
  const std::string& name = destination_.name();
  const std::string aside = own_.id() + StagingArea::kMovedAside;
  const bool replacing = parent_.Status(name).has_value();

  int code = area.TryRename(staged, parent_, name, replacing ? RENAME_EXCHANGE : RENAME_NOREPLACE);
  const bool exchanged = replacing && code == 0;
  bool can_undo = true;
  if (IsUnsupported(code)) {
    // A folder is then absent for a moment, never mixed. A file is replaced at once regardless.
    if (replacing && options_.is_folder) parent_.Rename(name, area, aside);
    if (replacing && !options_.is_folder) {
      can_undo = linkat(parent_.descriptor().get(), name.c_str(), area.descriptor().get(),
                        aside.c_str(), 0) == 0;
    }
    code = area.TryRename(staged, parent_, name);
  }
  if (code == EEXIST || code == ENOTEMPTY) FailOvertaken();
  if (code != 0) FailSystem(code, "publish", destination_.path());

  try {
    parent_.Sync();
  } catch (const Error&) {
    // Releasing our claim puts back what was moved aside.
    if (can_undo) parent_.TryRename(name, area, staged, exchanged ? RENAME_EXCHANGE : 0);
    throw;
  }
}

void Staging::FailOvertaken() const {
  Refuse(
      "another job wrote {} while this one ran, and its output was left in place; choose "
      "another output, or run again with --overwrite",
      Quote(destination_.path()));
}

void SweepStaging(const Destination& destination, bool parts) {
  const auto parent = destination.FindParent();
  if (!parent || !StagingArea::Exists(*parent, destination.name())) return;
  StagingArea(*parent, destination.name()).Sweep([&](const std::string& id) {
    return parts || !IsPartsId(id);
  });
}

}  // namespace pdconv
