// Writes a model as a folder of shards with an index, named as Hugging Face names them.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv {

// Lays out one shard's tensors as a file.
using ShardLayout = std::function<OutputFile(std::span<const Entry>)>;

// Lays out a folder of shards, which are filled in order with up to `max_bytes` of tensors each. A
// limit of 0 means none, and a tensor larger than the limit gets a shard to itself. If `usual_name`
// is "model.safetensors", a single shard has that name. Several are named
// "model-00001-of-00003.safetensors" and so on, and get the index "model.safetensors.index.json".
Output LayOutShards(std::span<const Entry> entries, uint64_t max_bytes, std::string_view usual_name,
                    const ShardLayout& lay_out);

}  // namespace pdconv
