#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/storage/bytes/encoded_source.h"
#include "common/storage/publishing/destination.h"
#include "common/storage/publishing/staged_file.h"
#include "common/storage/publishing/staging_area.h"

namespace pdconv {

struct StagingOptions {
  bool is_folder = false;
  bool overwrite = false;
  // The fingerprint of the input and the plan, with which each file is marked (see marks.h).
  std::string fingerprint;
  // Whether a later job will ask if this output is up to date, as --skip-done does. On a file
  // system without extended attributes, an output that is a single file gets a receipt only then.
  bool will_be_checked_later = false;
  // If set, jobs with the same key and fingerprint build one folder output between them, either at
  // the same time or one after another, by calling Retain(). Use only letters, digits and '-'.
  std::string retain_key;
};

// The retain_key that the parts of a split job share. The files that they retain stay until the
// output is published, even if unrelated jobs run on that output meanwhile.
inline constexpr const char* kPartsKey = "parts";

// An output that is being written. Readers of the destination see either the whole old output or
// the whole new one. Destroying this object removes whatever was neither published nor retained.
// Paths are relative to the output, and the path of an output that is a single file is empty.
//
//   Staging staging(Destination(files, path), options);
//   auto file = staging.Create("", size);  file->Write(...);  staging.Finish(*file);
//   staging.Publish([&](const std::string& id) { cancellation.Commit(); });
class Staging {
 public:
  // Refuses a destination that may not be replaced, and removes what killed jobs left beside it.
  Staging(Destination destination, StagingOptions options);

  // Declares how much this job will write. Fails with kRetry if the disk has too little free space.
  void Expect(size_t file_count, uint64_t bytes);

  // Any thread may call these two. Call Finish() after a file's last write.
  std::unique_ptr<StagedFile> Create(const std::string& path, uint64_t size);
  void Finish(StagedFile& file);

  // Makes a spool on the output's file system.
  std::shared_ptr<Spool> MakeSpool() const;

  // Moves finished files to the folder that the jobs with this retain_key share, and syncs them, so
  // that they survive a crash. Publish() then publishes that folder. Requires a retain_key.
  void Retain(const std::vector<std::string>& paths);
  bool IsRetained(const std::string& path) const;
  // Sets whether the retained files stay on disk for a later job if this one ends without
  // publishing them. They do unless this is called.
  void set_leaves_retained_files(bool leaves) {
    if (retained_) retained_->set_retained(leaves);
  }

  // Waits until no other job is retaining files for this output or publishing it, and then keeps
  // them from doing so. The turn ends with Retain() or Publish(), which both call this themselves.
  void TakeTurn();
  // Puts the output in place. `commit` is called with its OutputId() once everything is synced, and
  // is the last chance to stop, by throwing.
  void Publish(const std::function<void(const std::string& id)>& commit);

 private:
  void SweepAbandoned(const std::string& retained_id) const;
  void InheritPermissions();
  Folder MakeStagedFolder(const StagingArea::Claim& claim) const;
  void CheckNoOtherParts(const std::string& retained_id) const;
  void SyncFolder(const Folder& folder);
  void SyncFileSystem() const;
  void CheckDestinationUnchanged() const;
  void SwapIn(const std::string& staged) const;
  [[noreturn]] void FailOvertaken() const;

  Destination destination_;
  StagingOptions options_;
  // What was at the destination when the job began.
  std::optional<FileStatus> replaced_;
  Folder parent_;
  StagingArea area_;
  StagingArea::Claim own_;
  std::optional<StagingArea::Claim> turn_;
  std::optional<StagingArea::Claim> retained_;
  std::optional<Folder> own_folder_;
  std::optional<uint32_t> folder_permissions_;
  std::optional<uint32_t> file_permissions_;
  bool defers_syncs_ = false;
  std::atomic<bool> needs_receipt_ = false;
  // Whether syncing one folder is not enough, because some files' syncs were deferred or there are
  // subfolders. The whole file system is then synced.
  std::atomic<bool> needs_wide_sync_ = false;
  std::atomic<uint64_t> deferred_bytes_ = 0;
};

// Removes what killed jobs left beside `destination`. With `parts`, it also removes the files that
// the parts of a split job retained.
void SweepStaging(const Destination& destination, bool parts);

}  // namespace pdconv
