#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/storage/posix/file_system.h"

namespace pdconv {

// An open folder. Names are relative to it and no link in them is followed, so nothing that is
// swapped in from outside can redirect a write or a removal. Any thread may call.
class Folder {
 public:
  // `label` names whatever goes wrong below it in errors.
  Folder(Descriptor descriptor, std::string label)
      : descriptor_(std::move(descriptor)), label_(std::move(label)) {}

  const Descriptor& descriptor() const { return descriptor_; }
  const std::string& label() const { return label_; }

  // Empty, with errno set, on failure.
  Descriptor TryOpen(std::string_view name, int flags) const;
  Descriptor Open(std::string_view name, int flags) const;
  // Empty if nothing is there.
  std::optional<Folder> FindFolder(std::string_view name) const;
  // Opens a folder, first making it and those above it if need be.
  Folder MakeFolder(std::string_view path) const;

  // A link is FileKind::kOther.
  std::optional<FileStatus> Status(std::string_view name) const;
  std::vector<std::string> List() const { return ListFolder(descriptor_, label_); }
  // Visits everything at or below `name` but the folders that hold something. Paths are relative
  // to `name`, so that of a plain file is empty.
  using LeafVisitor = std::function<void(const std::string& path, const FileStatus&)>;
  void ForEachLeaf(const std::string& name, const LeafVisitor& visit) const;

  // Returns 0 or an errno value. The names have one part each; `flags` are those of renameat2.
  int TryRename(const std::string& name, const Folder& to, const std::string& to_name,
                unsigned flags = 0) const;
  void Rename(const std::string& name, const Folder& to, const std::string& to_name) const;
  // Removes a file or a whole tree as far as it can. `name` has one part.
  void Remove(const std::string& name) const noexcept;

  void Sync() const { descriptor_.Sync(label_); }

 private:
  Descriptor descriptor_;
  std::string label_;
};

}  // namespace pdconv
