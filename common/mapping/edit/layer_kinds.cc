#include "common/mapping/edit/layer_kinds.h"

#include <re2/re2.h>

#include <string>

namespace pdconv {
namespace {

// `stem` is the name of a running mean without its last word. If a variance has the same stem, this
// marks every tensor of that layer, under the names that PyTorch, Paddle or Paddle's static graphs
// give them.
void MarkBatchNorm(const std::string& stem, TableEditor& tensors) {
  if (!tensors.Find(stem + "running_var") && !tensors.Find(stem + "_variance")) return;
  for (const char* leaf : {"weight", "bias", "running_mean", "running_var", "_mean", "_variance",
                           "_scale", "_offset"}) {
    if (const auto id = tensors.Find(stem + leaf)) tensors.at(*id).layer = LayerKind::kBatchNorm;
  }
}

bool IsStaticBatchNorm(const Entry& entry) {
  static const RE2 kName(R"(batch_norm(?:[123]d)?_\d+\.[wb]_\d+)");
  const std::string& name = entry.internal_name.empty() ? entry.name : entry.internal_name;
  return name.starts_with("batch_norm") && RE2::FullMatch(name, kName);
}

void RecognizeRecurrent(Entry& entry) {
  // weight_hr is left out on purpose. It is an LSTM's projection, the one recurrent weight that
  // Paddle stores transposed.
  static const RE2 kLeaf(R"(weight_[ih]h(?:_l\d+(?:_reverse)?)?)");
  const std::string_view leaf = std::string_view(entry.name).substr(entry.name.rfind('.') + 1);
  if (!leaf.starts_with("weight_")) return;
  if (RE2::FullMatch(std::string(leaf), kLeaf)) entry.layer = LayerKind::kRecurrent;
}

}  // namespace

void RecognizeLayers(TableEditor& tensors) {
  for (Entry& entry : tensors.table().entries) {
    RecognizeRecurrent(entry);
    if (IsStaticBatchNorm(entry)) entry.layer = LayerKind::kBatchNorm;
    for (const std::string_view mean : {"running_mean", "_mean"}) {
      if (!entry.name.ends_with(mean)) continue;
      MarkBatchNorm(entry.name.substr(0, entry.name.size() - mean.size()), tensors);
    }
  }
}

}  // namespace pdconv
