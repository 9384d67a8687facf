// How an output is published:
//   1. Its files are written in the staging area, marked, synced and closed.
//   2. Its folder, if it is one, is synced.
//   3. The job takes the lock that lets one job at a time publish this output, and checks that the
//   destination is as it found it.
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
#include <tuple>

#include "common/base/random_id.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/storage/posix/spool_file.h"
#include "common/storage/publishing/marks.h"

namespace pdconv {
namespace {

// In an output of more files than this, all but the large ones are synced together. That costs one
// flush of the disk, instead of one for each file.
constexpr size_t kMaxSinglySyncedFiles = 64;
constexpr uint64_t kMaxDeferredBytes = 128 * kMiB;

std::string StagedName(const StagingArea::Claim& claim) { return claim.id() + ".new"; }

bool IsPartsId(const std::string& id) { return id.starts_with(std::string(kPartsKey) + "-"); }

bool MeansUnsupported(int code) { return code == EINVAL || code == ENOSYS || code == EOPNOTSUPP; }

// Failure is ignored: a volume that refuses this gives all its files the same permissions anyway.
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
  const std::string retained_id = options_.retain_key + "-" + options_.fingerprint;
  SweepAbandoned(retained_id);
  // The sweep may have put back an output that a killed job had moved aside.
  if (!replaced_) replaced_ = destination_.CheckReplaceable(options_.is_folder, options_.overwrite);
  if (options_.retain_key == kPartsKey) CheckNoOtherParts(retained_id);
  if (!options_.retain_key.empty()) {
    retained_.emplace(area_.Acquire(retained_id, /*exclusive=*/false));
    set_leaves_retained_files(true);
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
  if (path.contains('/')) {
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
  const bool leaves_little_dirty =
      file.is_small() || (file.is_direct() && file.size() < kMaxDeferredBytes);
  if (defers_syncs_ && leaves_little_dirty) {
    needs_wide_sync_ = true;
    // A file that was written with direct I/O leaves only its metadata dirty.
    const uint64_t bytes = file.is_direct() ? kBlockBytes : RoundUp(file.size(), kBlockBytes);
    const uint64_t before = deferred_bytes_.fetch_add(bytes);
    const bool fills_a_batch = before % kMaxDeferredBytes + bytes >= kMaxDeferredBytes;
    if (fills_a_batch) SyncFileSystem();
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
  // Another job with the same key may be publishing the shared folder. Taking the turn keeps these
  // files from slipping into that folder during or after its rename.
  TakeTurn();
  const Folder shared = MakeStagedFolder(*retained_);
  for (const std::string& path : paths) {
    const std::string folder = ParentPath(path);
    const std::string name = BaseName(path);
    own_folder_->MakeFolder(folder).Rename(name, shared.MakeFolder(folder), name);
  }
  SyncFolder(shared);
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
  // A folder of retained files is synced again here, because the job that retained them may have
  // been killed before it synced the folder.
  if (own_folder_) SyncFolder(area_.folder().MakeFolder(staged));
  TakeTurn();
  CheckDestinationUnchanged();
  commit(OutputId(area_.folder(), staged));
  if (needs_receipt_ && (options_.is_folder || options_.will_be_checked_later)) {
    Marks(parent_, destination_.name()).WriteReceipt(area_.folder(), staged, options_.fingerprint);
  }
  SwapIn(staged);
  if (retained_) {
    // The swap left the earlier output, if any, under the name of the retained folder. Move it
    // away, so that no other job takes its files for finished work.
    std::ignore = area_.folder().TryRename(staged, area_.folder(), own_.id() + ".replaced");
    set_leaves_retained_files(false);
  }
  turn_.reset();
  try {
    area_.Sweep(IsPartsId);
  } catch (const Error&) {
    return;  // The output is in place, and the next job tidies up.
  }
}

// Removes the entries of jobs that no longer run, except those that this job may resume. The files
// of a split job's parts are meant to outlive their jobs, so they go only if this job is itself a
// part, with another fingerprint, and was told to overwrite.
void Staging::SweepAbandoned(const std::string& retained_id) const {
  const bool discards_other_parts = options_.retain_key == kPartsKey && options_.overwrite;
  area_.Sweep([&](const std::string& id) {
    const bool is_ours = id == own_.id() || id == retained_id;
    return !is_ours && (discards_other_parts || !IsPartsId(id));
  });
}

// The new output gets the permissions of the one that it replaces, so that a private output stays
// private. That is skipped if another user owns the old one, who could then not read the new one.
void Staging::InheritPermissions() {
  if (!replaced_ || replaced_->owner != geteuid()) return;
  if (options_.is_folder) folder_permissions_ = replaced_->permissions | S_IRWXU;
  for (const auto& [path, status] : parent_.Leaves(destination_.name())) {
    if (status.kind != FileKind::kFile) continue;
    file_permissions_ =
        (file_permissions_.value_or(DEFFILEMODE) & status.permissions) | S_IRUSR | S_IWUSR;
  }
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
  if (!now) return;
  const bool is_what_we_found = replaced_ && now->SameFile(*replaced_);
  if (!is_what_we_found) FailOvertaken();
  destination_.CheckReplaceable(options_.is_folder, options_.overwrite);
}

void Staging::SwapIn(const std::string& staged) const {
  const Folder& area = area_.folder();
  const std::string& name = destination_.name();
  const std::string aside = own_.id() + StagingArea::kMovedAside;
  const bool replacing = parent_.Status(name).has_value();

  auto renamed =
      area.TryRename(staged, parent_, name, replacing ? RENAME_EXCHANGE : RENAME_NOREPLACE);
  const bool exchanged = replacing && renamed;
  bool can_undo = true;
  if (!renamed && MeansUnsupported(renamed.error())) {
    // This file system has only the plain rename. An old folder must be moved aside first, so it is
    // absent for a moment, but never a mix of old and new. An old file is still replaced at once,
    // and a second link to it allows that to be undone.
    if (replacing && options_.is_folder) parent_.Rename(name, area, aside);
    if (replacing && !options_.is_folder) {
      can_undo = linkat(parent_.descriptor().get(), name.c_str(), area.descriptor().get(),
                        aside.c_str(), 0) == 0;
    }
    renamed = area.TryRename(staged, parent_, name);
  }
  if (!renamed) {
    if (renamed.error() == EEXIST || renamed.error() == ENOTEMPTY) FailOvertaken();
    FailSystem(renamed.error(), "publish", destination_.path());
  }

  try {
    parent_.Sync();
  } catch (const Error&) {
    // Take the new output back. If the old one was moved aside, releasing our claim restores it.
    if (can_undo)
      std::ignore = parent_.TryRename(name, area, staged, exchanged ? RENAME_EXCHANGE : 0);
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
