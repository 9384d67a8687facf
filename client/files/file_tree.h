#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/job/files.h"

namespace pdconv::client {

using FileVisitor = std::function<void(const std::string& path, const FileStatus&)>;

// Visits `path` if it is a file, or else the files below it, in order of name. Follows links, and
// passes over pdconv's own staging and receipts, and whatever vanishes meanwhile.
void ForEachFile(const std::string& path, const FileVisitor& visit);

bool IsRegularFile(const std::string& path);

// Whether `path` is known not to exist, as against being out of reach.
bool IsAbsent(const std::string& path);

// The names in a folder, sorted. None if it is not there, or is no folder.
std::vector<std::string> NamesIn(const std::string& folder);

}  // namespace pdconv::client
