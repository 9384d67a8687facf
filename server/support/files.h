// The daemon's own files, which no caller's path reaches.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/job/files.h"

namespace pdconv::server {

// Makes the folder and any missing above it, closed to other users. Existing ones keep their mode.
void MakePrivateFolder(const std::string& path);

// Makes the file if need be, closed to other users.
Descriptor OpenPrivateFile(const std::string& path);

void SyncFolder(const std::string& path);

struct StoredFile {
  std::string path;
  uint64_t size = 0;
};
// Every file below `folder`, sorted by its path from there.
std::vector<StoredFile> FilesBelow(const std::string& folder);

struct FileTotals {
  uint64_t count = 0;
  uint64_t size = 0;
};
// Of the same files, in fixed memory.
FileTotals TotalsBelow(const std::string& folder);

// Holds "PATH.lock" for as long as the result lives. Fails with kRetry if another daemon does.
// `advice` ends that message.
Descriptor LockForThisDaemon(const std::string& path, std::string_view advice);

}  // namespace pdconv::server
