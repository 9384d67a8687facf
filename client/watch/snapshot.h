#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace pdconv::client {

// A checkpoint's files at one moment. Two are equal if nothing was written between them.
struct Snapshot {
  size_t digest = 0;
  int64_t modified_ns = 0;

  bool operator==(const Snapshot&) const = default;
};

// Of a file or a folder, without `output` if that lies inside.
Snapshot TakeSnapshot(const std::string& path, const std::string& output);

// Whether some process is known to have the file, or one in the folder, open for writing. Only a
// local file system can tell, and only to the files' owner.
bool HasWriter(const std::string& path);

}  // namespace pdconv::client
