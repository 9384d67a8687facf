#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/storage/posix/folder.h"

namespace pdconv {

// The hidden folder beside an output where every job on that output stages: ".pdconv-DIGEST", by
// the output's name. Each entry is "ID.something", and belongs to whoever has "ID.lock" locked.
// The kernel drops a killed process's locks, which is how its entries are known to be abandoned.
// The area goes when the last job leaves.
class StagingArea {
 public:
  // Releasing the last claim on an ID removes its entries, unless they are kept.
  class Claim {
   public:
    Claim(const StagingArea& area, std::string id, Descriptor lock)
        : area_(area), id_(std::move(id)), lock_(std::move(lock)) {}
    Claim(Claim&&) = default;
    ~Claim();

    const std::string& id() const { return id_; }
    const Descriptor& lock() const { return lock_; }
    void set_retained(bool kept) { retained_ = kept; }

   private:
    const StagingArea& area_;
    std::string id_;
    Descriptor lock_;
    bool retained_ = false;
  };

  // `parent` must outlive this, and this its claims.
  StagingArea(const Folder& parent, std::string output_name);
  ~StagingArea();

  static bool Exists(const Folder& parent, const std::string& output_name);

  // Stays the same while a claim is held.
  const Folder& folder() const { return folder_; }

  // Waits for an exclusive holder to finish, or for all holders if `exclusive`.
  Claim Acquire(const std::string& id, bool exclusive);

  std::vector<std::string> Ids() const;
  // Removes the entries of each ID that nobody holds and `removable` accepts.
  void Sweep(const std::function<bool(const std::string& id)>& removable) const;

  // An entry "ID.old" is an earlier output that was moved aside for a new one. If the new one
  // never came, it is put back rather than removed.
  static constexpr const char* kMovedAside = ".old";

 private:
  // The caller holds `lock` alone.
  void RemoveEntries(const std::string& id, const Descriptor& lock) const noexcept;

  const Folder& parent_;
  std::string output_name_;
  Folder folder_;
};

}  // namespace pdconv
