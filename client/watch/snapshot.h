#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace pdconv::client {

// A summary of a checkpoint's files at one moment: a digest of their paths, inodes, sizes and
// times, and the newest time. Two snapshots are equal if nothing was written between them.
struct Snapshot {
  size_t digest = 0;
  int64_t modified_ns = 0;

  bool operator==(const Snapshot&) const = default;
};

// Takes a snapshot of a file or a folder. If `output` lies inside the folder, it is left out.
Snapshot TakeSnapshot(const std::string& path, const std::string& output);

// Whether some process is known to have the file, or one in the folder, open for writing. The
// kernel reveals that only on a local file system, and only to the files' owner.
bool HasWriter(const std::string& path);

}  // namespace pdconv::client
