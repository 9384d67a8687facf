#include "common/mapping/target.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/edit/table_editor.h"

namespace pdconv {
namespace {

constexpr std::pair<std::string_view, PaddleClass> kPaddleClasses[] = {
    {"linear", PaddleClass::kLinear},
    {"embedding", PaddleClass::kEmbedding},
    {"lstm_cell", PaddleClass::kRecurrent},
    {"gru_cell", PaddleClass::kRecurrent},
    {"simple_rnn_cell", PaddleClass::kRecurrent},
    {"layer_norm", PaddleClass::kLayerNorm},
    {"instance_norm1d", PaddleClass::kInstanceNorm},
    {"instance_norm2d", PaddleClass::kInstanceNorm},
    {"instance_norm3d", PaddleClass::kInstanceNorm},
    {"p_re_lu", PaddleClass::kPRelu},
    {"multihead_attention", PaddleClass::kCompatAttention},
};

PaddleClass ClassOf(std::string_view internal_name) {
  const size_t dot = internal_name.find('.');
  if (dot == std::string_view::npos) return PaddleClass::kUnknown;
  const std::string_view slot = internal_name.substr(dot + 1);
  const std::string_view layer = internal_name.substr(0, dot);
  const size_t end = layer.find_last_not_of("0123456789");
  const bool is_numbered = end < layer.size() && end + 1 < layer.size() && layer[end] == '_';
  if (!is_numbered || !(slot.starts_with("w_") || slot.starts_with("b_")))
    return PaddleClass::kUnknown;
  for (const auto& [name, paddle_class] : kPaddleClasses) {
    if (layer.substr(0, end) == name) return paddle_class;
  }
  return PaddleClass::kOtherClass;
}

void CheckKeyNames(const std::vector<TargetKey>& keys) {
  if (keys.empty()) Refuse("it holds no tensors; save the Paddle model's state_dict()");
  boost::unordered_flat_set<std::string_view, std::hash<std::string_view>> seen;
  seen.reserve(keys.size());
  for (const TargetKey& key : keys) {
    CheckNewName(key.name);
    if (!seen.insert(key.name).second) Refuse("it lists {} twice; remove one", Quote(key.name));
  }
}

}  // namespace

Target MakeTarget(std::string path, std::vector<TargetKey> keys,
                  const std::vector<std::string>& internal_names) {
  CheckKeyNames(keys);
  boost::unordered_flat_map<std::string_view, uint32_t, std::hash<std::string_view>> first_named;
  first_named.reserve(keys.size());
  for (uint32_t i = 0; i < keys.size(); ++i) {
    TargetKey& key = keys[i];
    key.parameter = i;
    if (internal_names[i].empty()) continue;
    key.paddle_class = ClassOf(internal_names[i]);
    const uint32_t first = first_named.try_emplace(internal_names[i], i).first->second;
    if (keys[first].shape == key.shape && keys[first].dtype == key.dtype) key.parameter = first;
  }
  return {std::move(path), std::move(keys)};
}

}  // namespace pdconv
