// A shard index is a JSON file whose "weight_map" says which file beside it holds each tensor.
#pragma once

#include <optional>
#include <string>

#include "common/formats/reader.h"

namespace pdconv::huggingface {

// Reads the shards that an index names, in the order of their names, and joins their tables.
// Refuses an index that disagrees with them.
std::optional<Checkpoint> ReadIndex(const Input& input);

// Returns the number of shards if `name` is like "model-00001-of-00003.safetensors", and else 0.
int ShardCountInName(std::string_view name);

}  // namespace pdconv::huggingface
