#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv {

using ShardLayout = std::function<OutputFile(std::span<const Entry>)>;

// A folder of shards, filled in order with up to `max_bytes` of tensors each (0 means any amount).
// A larger tensor gets a shard to itself. With the `usual_name` "model.safetensors", one shard has
// that name; several are "model-00001-of-00003.safetensors" and so on, beside the index
// "model.safetensors.index.json".
Output LayOutShards(std::span<const Entry> entries, uint64_t max_bytes, std::string_view usual_name,
                    const ShardLayout& lay_out);

}  // namespace pdconv
