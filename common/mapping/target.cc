#include "common/mapping/target.h"

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/edit/table_editor.h"

namespace pdconv::like {
namespace {

constexpr std::pair<std::string_view, Maker> kMakers[] = {
    {"linear", Maker::kLinear},
    {"embedding", Maker::kEmbedding},
    {"lstm_cell", Maker::kRecurrent},
    {"gru_cell", Maker::kRecurrent},
    {"simple_rnn_cell", Maker::kRecurrent},
    {"layer_norm", Maker::kLayerNorm},
    {"instance_norm1d", Maker::kInstanceNorm},
    {"instance_norm2d", Maker::kInstanceNorm},
    {"instance_norm3d", Maker::kInstanceNorm},
    {"p_re_lu", Maker::kPRelu},
    {"multihead_attention", Maker::kCompatAttention},
};

Maker MakerOf(std::string_view internal_name) {
  const size_t dot = internal_name.find('.');
  if (dot == std::string_view::npos) return Maker::kUnknown;
  const std::string_view slot = internal_name.substr(dot + 1);
  const std::string_view layer = internal_name.substr(0, dot);
  const size_t end = layer.find_last_not_of("0123456789");
  const bool is_numbered = end < layer.size() && end + 1 < layer.size() && layer[end] == '_';
  if (!is_numbered || !(slot.starts_with("w_") || slot.starts_with("b_"))) return Maker::kUnknown;
  for (const auto& [name, maker] : kMakers) {
    if (layer.substr(0, end) == name) return maker;
  }
  return Maker::kOtherClass;
}

void CheckKeyNames(const std::vector<Key>& keys) {
  if (keys.empty()) Refuse("it holds no tensors; save the Paddle model's state_dict()");
  boost::unordered_flat_set<std::string_view, std::hash<std::string_view>> seen;
  seen.reserve(keys.size());
  for (const Key& key : keys) {
    CheckNewName(key.name);
    if (!seen.insert(key.name).second) Refuse("it lists {} twice; remove one", Quote(key.name));
  }
}

}  // namespace

Target MakeTarget(std::string path, std::vector<Key> keys,
                  const std::vector<std::string>& internal_names) {
  CheckKeyNames(keys);
  boost::unordered_flat_map<std::string_view, uint32_t, std::hash<std::string_view>> first_named;
  first_named.reserve(keys.size());
  for (uint32_t i = 0; i < keys.size(); ++i) {
    Key& key = keys[i];
    key.parameter = i;
    if (internal_names[i].empty()) continue;
    key.maker = MakerOf(internal_names[i]);
    const uint32_t first = first_named.try_emplace(internal_names[i], i).first->second;
    if (keys[first].shape == key.shape && keys[first].dtype == key.dtype) key.parameter = first;
  }
  return {std::move(path), std::move(keys)};
}

}  // namespace pdconv::like
