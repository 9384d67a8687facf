// Every file that pdconv publishes is marked with the fingerprint of its input and plan. The marks
// tell an earlier output's files from the user's own, and finished work from stale. A mark is the
// extended attribute "user.pdconv", holding "PLACE FINGERPRINT MTIME_NS". PLACE is a digest of the
// file's path within its output, so that a folder which only holds outputs is not taken for one.
// On a file system without attributes, the marks of output NAME go in a receipt beside it:
// ".NAME.pdconv", a sequence of "PATH\0MARK\0".
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/storage/posix/folder.h"

namespace pdconv {

// Call after the file's last write. Returns false if the file system has no attributes.
bool MarkFile(const Descriptor& file, std::string_view path, std::string_view fingerprint);

// The marks of the output `name` in `parent`. Paths are as in Folder::ForEachLeaf().
class Marks {
 public:
  // `parent` must outlive this.
  Marks(const Folder& parent, std::string name);

  bool IsOurs(const std::string& path) const;
  // Whether the file was made for `fingerprint`, and not written to since.
  bool IsCurrent(const std::string& path, const FileStatus& status,
                 std::string_view fingerprint) const;

  // Adds the files at `staged` in `area`, which are about to become the output, to the receipt.
  void WriteReceipt(const Folder& area, const std::string& staged,
                    std::string_view fingerprint) const;

 private:
  std::string Attribute(const std::string& path) const;

  const Folder& parent_;
  std::string name_;
  std::multimap<std::string, std::string> receipt_;
};

}  // namespace pdconv
