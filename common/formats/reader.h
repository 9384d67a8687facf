// What a format implements to be read: one Reader, and a row in readers.cc.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/readers.h"

namespace pdconv {

// A file or folder on offer to the readers.
struct Input {
  std::string path;
  const ReadOptions& options;
  Inputs& inputs;

  // For a file: its bytes, and up to 4 KiB of the first of them.
  SourcePtr file;
  std::string head;
  // For a folder: the names in it, sorted.
  std::vector<std::string> names;
  // Whether an index named it, so that it may not be an index itself.
  bool is_shard = false;

  bool Holds(std::string_view name) const { return std::ranges::binary_search(names, name); }
};

// Returns nothing if the input is not in its format, and fails if it is but cannot be used. The
// caller puts the path before any error, checks the names and refuses an empty table.
using Reader = std::optional<Checkpoint> (*)(const Input& input);

// Every tensor of one file that an index names, in any format.
Checkpoint ReadShard(std::string_view path, Inputs& inputs);

}  // namespace pdconv
