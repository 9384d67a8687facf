// The daemon's own files, which no caller's path reaches.
#pragma once

#include <string>
#include <string_view>

#include "common/job/files.h"

namespace pdconv::server {

// Makes the folder and any missing above it, closed to other users. Existing ones keep their mode.
void MakePrivateFolder(const std::string& path);

// Makes the file if need be, closed to other users.
Descriptor OpenPrivateFile(const std::string& path);

void SyncFolder(const std::string& path);

// Gives the file these bytes, durably. After a crash it has either all of them or its old ones.
void ReplacePrivateFile(const std::string& path, std::string_view bytes);

// Holds "PATH.lock" for as long as the result lives. Fails with kRetry if another daemon does.
// `advice` ends that message.
Descriptor LockForThisDaemon(const std::string& path, std::string_view advice);

}  // namespace pdconv::server
