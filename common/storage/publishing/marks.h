// Every file that pdconv publishes is marked with the fingerprint of its input and plan. The marks
// distinguish an earlier output's files from the user's own, and current outputs from stale ones.
//
// A mark is the extended attribute "user.pdconv", whose value is "PLACE FINGERPRINT MTIME_NS".
// PLACE is a digest of the file's path within its output. Without it, a folder into which a user
// had collected several outputs would itself look like an output.
//
// On a file system without extended attributes, the marks of the output NAME go in a file beside
// it, called its receipt. That is named ".NAME.pdconv", and holds a sequence of "PATH\0MARK\0".
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/storage/posix/folder.h"

namespace pdconv {

// Marks a file, after its last write. Returns false if the file system has no extended attributes.
bool MarkFile(const Descriptor& file, std::string_view path, std::string_view fingerprint);

// The marks of the output `name` in `parent`. Paths are as in Folder::Leaves().
class Marks {
 public:
  // `parent` must outlive this.
  Marks(const Folder& parent, std::string name);

  // Whether pdconv wrote the file at this place, for any fingerprint.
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
