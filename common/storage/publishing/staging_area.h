#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/storage/posix/folder.h"

namespace pdconv {

// The hidden folder beside an output, in which every job on that output writes its files before
// publishing them. It is named ".pdconv-DIGEST", after the output's name. Each entry in it is named
// "ID.something", and belongs to whoever has "ID.lock" locked. The kernel drops the locks of a
// killed process, which is how other jobs know that its entries are abandoned. The last job to
// leave removes the area.
class StagingArea {
 public:
  // A lock on one ID. Destroying the last claim on an ID removes that ID's entries, unless the
  // claim is set to retain them.
  class Claim {
   public:
    Claim(const StagingArea& area, std::string id, Descriptor lock)
        : area_(area), id_(std::move(id)), lock_(std::move(lock)) {}
    Claim(Claim&&) = default;
    ~Claim();

    const std::string& id() const { return id_; }
    const Descriptor& lock() const { return lock_; }
    void set_retained(bool retained) { retained_ = retained; }

   private:
    const StagingArea& area_;
    std::string id_;
    Descriptor lock_;
    bool retained_ = false;
  };

  // `parent` must outlive the area, and the area must outlive its claims.
  StagingArea(const Folder& parent, std::string output_name);
  ~StagingArea();

  static bool Exists(const Folder& parent, const std::string& output_name);

  // The area's open folder. Acquire() may create it anew, but not while a claim is held.
  const Folder& folder() const { return folder_; }

  // Locks `id`. Waits while another job holds it exclusively or, if `exclusive`, holds it at all.
  Claim Acquire(const std::string& id, bool exclusive);

  std::vector<std::string> Ids() const;
  // Removes the entries of each ID that nobody holds and `removable` accepts.
  void Sweep(const std::function<bool(const std::string& id)>& removable) const;

  // An entry "ID.old" is an earlier output that was moved aside for a new one. If the new one
  // never came, it is put back rather than removed.
  static constexpr const char* kMovedAside = ".old";

 private:
  // The caller holds `lock` exclusively.
  void RemoveEntries(const std::string& id, const Descriptor& lock) const noexcept;

  const Folder& parent_;
  std::string output_name_;
  Folder folder_;
};

}  // namespace pdconv
