#pragma once

#include <generator>
#include <string>
#include <vector>

#include "common/job/files.h"

namespace pdconv::client {

// As WalkFiles(), but without the staging folders and receipts that pdconv puts beside its outputs.
std::generator<WalkedFile> FilesAt(std::string path);

bool IsRegularFile(const std::string& path);

// Whether `path` is known not to exist. That is false of a path that cannot be examined.
bool IsAbsent(const std::string& path);

// The names in a folder, sorted. There are none if it is missing or is not a folder.
std::vector<std::string> NamesIn(const std::string& folder);

}  // namespace pdconv::client
