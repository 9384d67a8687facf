#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/storage/inputs/inputs.h"
#include "common/tensor/output.h"
#include "common/tensor/table.h"

namespace pdconv {

// What the rest of the engine needs to know about a format. No code tests a format's name.
struct FormatTraits {
  // --max-shard-size can split its tensors over several files.
  bool has_shards = false;
  // It writes the model's config.json and tokenizer beside the weights.
  bool carries_config = false;
  // It records the shape of each tensor, and not only the number of its elements.
  bool stores_shapes = true;
  // It tells a scalar from a vector of one element.
  bool stores_scalars = true;
  // Only PyTorch or Torch7 writes it, so a file in it never holds a Paddle model.
  bool is_torch_only = false;
};

// `format` names an output format, or is what a reader put in Checkpoint::format. A name that the
// table of formats lacks has the default traits.
FormatTraits TraitsOfFormat(std::string_view format);

struct WriteOptions {
  // A name that ChooseOutputFormat() returned.
  std::string format;
  // With 0, the output has no shards.
  uint64_t max_shard_bytes = 0;
  // The input's Checkpoint::model_folder, for a format that carries its config and tokenizer over.
  std::string model_folder;
};

// Returns the `requested` format or, if that is empty, the one that the extension of `path`
// implies, or else "". Fails with kUsage if there is no such format as `requested`.
std::string_view NamedOutputFormat(std::string_view requested, std::string_view path);

// Returns NamedOutputFormat(), or else `fallback`. Fails with kUsage if both are empty.
std::string ChooseOutputFormat(std::string_view requested, std::string_view path,
                               std::string_view fallback = {});

// Returns the output format that is likeliest to have written what a reader reports as `found`.
// `has_config` says whether it is a folder that holds a config.json.
std::string_view OutputFormatReadAs(std::string_view found, bool has_config);

// Fails with kUsage if the format cannot do what the options ask.
void CheckWriteOptions(const WriteOptions& options);

// Lays `table` out as files, and writes nothing. A tensor whose dtype the format cannot hold is
// widened in `table`, with a note, or else refused. Also refuses an entry with a problem, an output
// that is far larger than `inputs`, a name that the format reserves and, where names become paths,
// a name that cannot be one.
Output LayOut(Table& table, const WriteOptions& options, Inputs& inputs);

}  // namespace pdconv
