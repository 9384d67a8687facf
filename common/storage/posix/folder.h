#pragma once

#include <generator>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/storage/posix/file_system.h"

namespace pdconv {

// An open folder. Names are relative to it, and no link in them is followed, so nobody can redirect
// a write or a removal by swapping in a link. Any thread may call it.
class Folder {
 public:
  // `label` is the path that errors show, for the folder and for anything below it.
  Folder(Descriptor descriptor, std::string label)
      : descriptor_(std::move(descriptor)), label_(std::move(label)) {}

  const Descriptor& descriptor() const { return descriptor_; }
  const std::string& label() const { return label_; }

  // `flags` are those of open(2).
  ErrnoOr<Descriptor> TryOpen(std::string_view name, int flags) const;
  Descriptor Open(std::string_view name, int flags) const;
  // Opens a subfolder, or returns nothing if it does not exist.
  std::optional<Folder> FindFolder(std::string_view name) const;
  // Opens a subfolder, first creating it and the folders above it if they are missing.
  Folder MakeFolder(std::string_view path) const;

  // Returns nothing if there is no such file. A link has the kind FileKind::kOther.
  std::optional<FileStatus> Status(std::string_view name) const;
  std::vector<std::string> List() const { return ListFolder(descriptor_, label_); }

  // Anything but a folder that has entries.
  struct Leaf {
    std::string path;
    FileStatus status;
  };
  // Yields each leaf at or below `name`, in sorted order. Paths are relative to `name`, so the path
  // is empty if `name` is itself a leaf. This folder must outlive the generator.
  std::generator<Leaf> Leaves(std::string name) const;

  // The names must not contain a slash. `flags` are those of renameat2(2).
  ErrnoOr<> TryRename(const std::string& name, const Folder& to, const std::string& to_name,
                      unsigned flags = 0) const;
  void Rename(const std::string& name, const Folder& to, const std::string& to_name) const;
  // Removes a file or a whole tree, and ignores failures. `name` must not contain a slash.
  void Remove(const std::string& name) const noexcept;

  void Sync() const { descriptor_.Sync(label_); }

 private:
  Descriptor descriptor_;
  std::string label_;
};

}  // namespace pdconv
