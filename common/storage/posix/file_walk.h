#pragma once

#include <generator>
#include <string>
#include <string_view>

#include "common/storage/posix/file_system.h"

namespace pdconv {

struct WalkedFile {
  // Starts with the path that was given to WalkFiles().
  std::string path;
  FileStatus status;
};

// Yields `path` if it is not a folder, and otherwise everything below it except folders, in no
// particular order. It follows links, and holds no list of names, so a folder may be of any size.
// It passes over whatever vanishes meanwhile, and over each name for which `skips` returns true.
std::generator<WalkedFile> WalkFiles(std::string path, bool (*skips)(std::string_view) = nullptr);

}  // namespace pdconv
