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

// Whether the mapping has decided to transpose a tensor. Every 2-D floating tensor of a kTorch
// table needs a decision before it may be written.
enum class Decision : uint8_t { kUndecided, kKept, kTransposed };

// The kind of layer that owns a tensor, if the file reveals it, as a pickled module's class does.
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
  // If this is not empty, `tensor` is only a placeholder, and this says why and what to do about
  // it. Such an entry stops a job only if the job would write it.
  std::string problem;
  // The name of the stored type, such as "qint8", if the problem is that DType has no such type.
  std::string foreign_dtype;

  // Set by the mapping.
  Decision decision = Decision::kUndecided;
  // The names of the input tensors that this one is made from.
  std::vector<std::string> sources;
  // The steps that changed this entry, in order, as indices into Table::steps.
  std::vector<uint32_t> steps;
};

// An ordered list of named tensors. A reader produces one, the mapping rewrites it, and a writer
// lays it out.
struct Table {
  Layout layout = Layout::kTorch;
  std::vector<Entry> entries;
  // A short description of each step of the mapping, such as "paddle-names:7 rename".
  std::vector<std::string> steps;
  // Sentences that tell the user what was chosen or changed on their behalf. There should be only a
  // few, and never one for each tensor.
  std::vector<std::string> notes;
  // Fields that a recipe sets in config.json and tokenizer_config.json, for a format that writes
  // those files. Each value is parsed as JSON if it can be, and is otherwise taken as a string.
  std::map<std::string, std::string> config_fields;
  std::map<std::string, std::string> tokenizer_defaults;
};

}  // namespace pdconv
