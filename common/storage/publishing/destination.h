#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/storage/inputs/inputs.h"
#include "common/storage/posix/folder.h"

namespace pdconv {

// The place where an output will appear, and the rules on what it may replace there. This class
// creates nothing but the folders above the output, and spools.
class Destination {
 public:
  // Follows links in `path`. Fails with kDenied unless `files` may write there.
  Destination(FileSystem files, std::string_view path);

  // The path as the user wrote it.
  const std::string& path() const { return path_; }
  // The output's name in its parent folder, after links are resolved.
  const std::string& name() const { return name_; }

  std::optional<Folder> FindParent() const;
  // Opens the parent folder, first creating any folders that are missing.
  Folder MakeParent() const;
  // Makes a spool beside the output. Returns null if the parent folder is missing, or if its file
  // system has no nameless files.
  std::shared_ptr<Spool> TryMakeSpool() const;

  // Fails with kInvalid if the output is, or holds, an input.
  void CheckApartFrom(const Inputs& inputs) const;

  // Fails with kInvalid unless an output may be put here, and returns the status of what is there
  // now. An output may always take the place of nothing, and a folder that of an empty folder. With
  // `overwrite`, a file may replace a file, and a folder may replace a folder that holds only an
  // earlier output.
  std::optional<FileStatus> CheckReplaceable(bool is_folder, bool overwrite) const;

  // Whether the output is there with `file_count` files, all made for `fingerprint`.
  bool IsCurrent(std::string_view fingerprint, size_t file_count) const;

  // Returns the OutputId() of the output that is there, or "" if there is none.
  std::string Id() const;

 private:
  void CheckOnlyOurs(const Folder& parent) const;
  Folder OpenFolder(const std::string& path) const;

  FileSystem files_;
  std::string path_;
  std::string parent_path_;
  std::string name_;
};

// Returns an ID that distinguishes the file or folder `name` from any other that is ever put in its
// place. Renaming does not change the ID. It is empty if nothing is there.
std::string OutputId(const Folder& parent, const std::string& name);

}  // namespace pdconv
