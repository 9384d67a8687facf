#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/storage/inputs/inputs.h"
#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv {

struct WriteOptions {
  // A name that ChooseOutputFormat() returned.
  std::string format;
  // 0 means no shards.
  uint64_t max_shard_bytes = 0;
  // The input's Checkpoint::model_folder, for formats that carry its config and tokenizer over.
  std::string model_folder;
};

bool IsOutputFormat(std::string_view name);

// The name of the `requested` format or, if that is empty, of the one that `path`'s extension
// implies or, failing that, `fallback`. Fails with kUsage, listing the formats.
std::string ChooseOutputFormat(std::string_view requested, std::string_view path,
                               std::string_view fallback = {});

// Fails with kUsage if the format cannot do what the options ask.
void CheckWriteOptions(const WriteOptions& options);

// Lays `table` out as files, and writes nothing. A dtype that the format cannot hold is widened in
// `table`, with a note, or refused. So is an entry with a problem, a name that the format reserves
// and, where names become paths, a name that cannot be one.
Output LayOut(Table& table, const WriteOptions& options, Inputs& inputs);

}  // namespace pdconv
