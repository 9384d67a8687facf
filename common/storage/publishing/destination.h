#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/storage/inputs/inputs.h"
#include "common/storage/posix/folder.h"

namespace pdconv {

// The place where an output will appear, and the rules on what it may replace. Writes nothing but
// the folders above it.
class Destination {
 public:
  // Follows links in `path`. Fails with kDenied unless `files` may write there.
  Destination(FileSystem files, std::string_view path);

  // As the user wrote it.
  const std::string& path() const { return path_; }
  // Its name in its parent.
  const std::string& name() const { return name_; }

  std::optional<Folder> FindParent() const;
  // Makes the folders that are missing.
  Folder MakeParent() const;
  // A nameless file beside the output. Null if its folder is missing or can hold no such file.
  std::shared_ptr<Spool> TryMakeSpool() const;

  // Fails with kInvalid if the output is, or holds, an input.
  void CheckApartFrom(const Inputs& inputs) const;

  // Fails with kInvalid unless an output may be put here: nothing or an empty folder is there or,
  // with `overwrite`, a file for a file, or a folder holding only an earlier output for a folder.
  // Returns what is there.
  std::optional<FileStatus> CheckReplaceable(bool is_folder, bool overwrite) const;

  // Whether the output is there with `file_count` files, all made for `fingerprint`.
  bool IsCurrent(std::string_view fingerprint, size_t file_count) const;

  // The OutputId() of the output that is there, or "".
  std::string Id() const;

 private:
  void CheckOnlyOurs(const Folder& parent) const;
  Folder OpenFolder(const std::string& path) const;

  FileSystem files_;
  std::string path_;
  std::string parent_path_;
  std::string name_;
};

// Tells the file or folder `name` from any other that is ever put in its place, and survives a
// rename. Empty if nothing is there.
std::string OutputId(const Folder& parent, const std::string& name);

}  // namespace pdconv
