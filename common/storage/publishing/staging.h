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
  // Marks the files (marks.h).
  std::string fingerprint;
  // A lone file gets a receipt, where it cannot be marked, only if a later job will ask for it.
  bool remembered = false;
  // For a folder: jobs with the same key and fingerprint build it together, or one after another,
  // by way of Retain(). Letters, digits and '-'.
  std::string retain_key;
};

// The key of the parts of a split job. What they keep stays until the output is published.
inline constexpr const char* kPartsKey = "parts";

// An output in the making. Readers of the destination see the whole old output or the whole new
// one. Destroying this removes whatever was not published. Paths are those of OutputFile.
//
//   Staging staging(Destination(files, path), options);
//   auto file = staging.Create("", size);  file->Write(...);  staging.Finish(*file);
//   staging.Publish([&](const std::string& id) { cancellation.Commit(); });
class Staging {
 public:
  // Refuses a destination that may not be replaced, and removes what killed jobs left beside it.
  Staging(Destination destination, StagingOptions options);

  // Says what this job will write. Fails with kRetry if the disk cannot hold it.
  void Expect(size_t file_count, uint64_t bytes);

  // Any thread may call these two.
  std::unique_ptr<StagedFile> Create(const std::string& path, uint64_t size);
  void Finish(StagedFile& file);

  // On the output's file system.
  std::shared_ptr<Spool> MakeSpool() const;

  // With a retain_key: adds finished files to those that Publish() will publish, durably.
  void Retain(const std::vector<std::string>& paths);
  bool IsRetained(const std::string& path) const;
  // Whether the kept files outlive this object if it does not publish them. At first they do.
  void Preserve(bool preserve) {
    if (retained_) retained_->set_retained(preserve);
  }

  // Makes other jobs on this output wait to publish, until this one ends. Publish() calls it.
  void TakeTurn();
  // `commit` gets the output's id when all is synced, and is the last chance to stop, by throwing.
  void Publish(const std::function<void(const std::string& id)>& commit);

 private:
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
  // Whether there is more to sync than one folder: deferred files or subfolders.
  std::atomic<bool> needs_wide_sync_ = false;
  std::atomic<uint64_t> deferred_bytes_ = 0;
};

// Removes what killed jobs left beside `destination`; and kept parts too, if `parts`.
void SweepStaging(const Destination& destination, bool parts);

}  // namespace pdconv
