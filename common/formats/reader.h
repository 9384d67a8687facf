// The interface between ReadCheckpoint() and the formats. To make a format readable, write one
// Reader and add a row for it to the table in readers.cc.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/readers.h"

namespace pdconv {

// A file or folder that is offered to each reader in turn.
struct Input {
  std::string path;
  const ReadOptions& options;
  Inputs& inputs;

  // These are set for a file: all its bytes, and a copy of up to the first 4 KiB.
  SourcePtr file;
  std::string head;
  // This is set for a folder: the names in it, sorted.
  std::vector<std::string> names;
  // Whether a shard index named this file, in which case it must not be an index itself.
  bool is_shard = false;

  bool Holds(std::string_view name) const { return std::ranges::binary_search(names, name); }
};

// A reader returns nothing if the input is not in its format. It fails if the input is in its
// format but cannot be used. It need not put the path in its errors, check the names or refuse an
// empty table, because the caller does those.
using Reader = std::optional<Checkpoint> (*)(const Input& input);

// Reads every tensor of a file that a shard index names. The file may be in any format.
Checkpoint ReadShard(std::string_view path, Inputs& inputs);

}  // namespace pdconv
