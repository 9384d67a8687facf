#include "common/formats/torch/modules.h"

#include <array>
#include <set>

namespace pdconv::torch {
namespace {

using pickle::Value;

struct LayerClass {
  std::string_view name;
  LayerKind kind;
};

constexpr auto kLayerClasses = std::to_array<LayerClass>({
    {"Linear", LayerKind::kLinear},
    {"NonDynamicallyQuantizableLinear", LayerKind::kLinear},
    {"_LinearWithBias", LayerKind::kLinear},
    {"LazyLinear", LayerKind::kLinear},
    {"Embedding", LayerKind::kEmbedding},
    {"EmbeddingBag", LayerKind::kEmbedding},
    {"Conv1d", LayerKind::kConvolution},
    {"Conv2d", LayerKind::kConvolution},
    {"Conv3d", LayerKind::kConvolution},
    {"ConvTranspose1d", LayerKind::kConvolution},
    {"ConvTranspose2d", LayerKind::kConvolution},
    {"ConvTranspose3d", LayerKind::kConvolution},
    {"RNN", LayerKind::kRecurrent},
    {"LSTM", LayerKind::kRecurrent},
    {"GRU", LayerKind::kRecurrent},
    {"RNNCell", LayerKind::kRecurrent},
    {"LSTMCell", LayerKind::kRecurrent},
    {"GRUCell", LayerKind::kRecurrent},
    {"BatchNorm1d", LayerKind::kBatchNorm},
    {"BatchNorm2d", LayerKind::kBatchNorm},
    {"BatchNorm3d", LayerKind::kBatchNorm},
    {"SyncBatchNorm", LayerKind::kBatchNorm},
});

// Whether PyTorch itself gives this kind of layer a tensor named `key`. Any other tensor was added
// by the user or by a hook, and may have any layout.
bool IsOwnTensor(LayerKind kind, std::string_view key) {
  if (kind == LayerKind::kRecurrent) {
    return key.starts_with("weight_ih") || key.starts_with("weight_hh") || key.starts_with("bias_");
  }
  if (key == "weight" || key == "bias") return true;
  return kind == LayerKind::kBatchNorm &&
         (key.starts_with("running_") || key == "num_batches_tracked");
}

std::set<std::string> NonPersistentBuffers(Value attributes) {
  Value names = attributes.Find("_non_persistent_buffers_set");
  if (names.IsCallOf("", "set") && names.args().size() > 0) names = names.args()[0];
  std::set<std::string> set;
  for (size_t i = 0; i < names.size(); ++i) set.insert(names[i].AsText());
  return set;
}

}  // namespace

Value AttributesOf(Value object) {
  const std::string_view name = object.name();
  const bool is_traced = name.starts_with("reduce_") && name.ends_with("graph_module");
  return is_traced ? object.args()[0] : object.state();
}

bool IsModule(Value attributes) {
  return !attributes.Find("_parameters").is_none() && !attributes.Find("_modules").is_none();
}

void ForEachModuleChild(Value attributes, const Tree::ChildVisitor& visit) {
  const auto visit_pair = [&](Value key, Value child) { visit(key.AsText(), child.word()); };
  attributes.Find("_parameters").ForEachPair(visit_pair);
  const std::set<std::string> unsaved = NonPersistentBuffers(attributes);
  attributes.Find("_buffers").ForEachPair([&](Value key, Value buffer) {
    if (!unsaved.contains(key.AsText())) visit_pair(key, buffer);
  });
  // Quantized layers keep their weights here, and add them to a state_dict by a hook.
  for (const std::string_view key : {"_packed_params", "_packed_weight", "param"}) {
    const Value packed = attributes.Find(key);
    if (packed.name() == "ScriptObject") visit(key, packed.word());
  }
  attributes.Find("_modules").ForEachPair(visit_pair);
}

LayerKind LayerOf(Value owner, std::string_view key) {
  const std::string_view module = owner.module();
  if (!module.starts_with("torch.nn.modules.") &&
      !module.starts_with("__torch__.torch.nn.modules.")) {
    return LayerKind::kUnknown;
  }
  for (const LayerClass& known : kLayerClasses) {
    if (known.name == owner.name() && IsOwnTensor(known.kind, key)) return known.kind;
  }
  return LayerKind::kUnknown;
}

}  // namespace pdconv::torch
