#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/tensor/tensor.h"

namespace pdconv {

// Whose conventions a table follows. Paddle stores a Linear weight as [in, out]; PyTorch and
// Torch7 as [out, in].
enum class Layout { kTorch, kPaddle };

// What has been settled about a tensor's axes. Every 2-D floating tensor of a kTorch table must
// leave kUndecided before it is written.
enum class Decision : uint8_t { kUndecided, kKept, kTransposed };

// What a file reveals about the layer that owns a tensor, as a pickled module's classes do.
enum class LayerKind : uint8_t {
  kUnknown,
  kLinear,  // Its 2-D weight is [out, in] in a kTorch table.
  kEmbedding,
  kConvolution,
  kRecurrent,
  kBatchNorm,
};

struct Entry {
  std::string name;
  Tensor tensor;

  // Set by readers.
  LayerKind layer = LayerKind::kUnknown;
  // Paddle's own name for the parameter, such as "linear_3.w_0", if the file records it.
  std::string internal_name;
  // If not empty, `tensor` is a placeholder, and this says why and what to do. Such an entry
  // stops only a job that would write it.
  std::string problem;
  // With a problem: the stored type, if DType has none for it, such as "qint8".
  std::string foreign_dtype;

  // Set by the mapping.
  Decision decision = Decision::kUndecided;
  // The names of the input tensors that it is made from.
  std::vector<std::string> sources;
  // The steps that touched it, in order, as indices into Table::steps.
  std::vector<uint32_t> steps;
};

// Named tensors in a meaningful order: what a reader yields, a mapping rewrites and a writer takes.
struct Table {
  Layout layout = Layout::kTorch;
  std::vector<Entry> entries;
  // Each step of the mapping in a few words, such as "paddle-names:7 rename".
  std::vector<std::string> steps;
  // What was chosen or changed on the user's behalf, a sentence each. A few, never one per tensor.
  std::vector<std::string> notes;
  // From a recipe, for a format that carries config.json and tokenizer_config.json over. A value is
  // JSON, or else plain text.
  std::map<std::string, std::string> config_fields;
  std::map<std::string, std::string> tokenizer_defaults;
};

}  // namespace pdconv
