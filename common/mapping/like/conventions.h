// What PyTorch calls the parameters of Paddle's layers.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <string_view>
#include <vector>

#include "common/mapping/target.h"
#include "common/tensor/table.h"

namespace pdconv::like {

// Where the values of a key come from.
struct SourcePart {
  static constexpr uint32_t kNone = UINT32_MAX;

  // An index into the source's entries.
  uint32_t entry = kNone;
  // 0, 1 or 2 for the query's, key's or value's share of fused attention.
  int8_t third = -1;
  // Whether the names differ, in a way that the frameworks' layers do.
  bool by_convention = false;

  explicit operator bool() const { return entry != kNone; }
};

// One for each of a target's keys.
using Pairing = std::vector<SourcePart>;

// "encoder.fc." and "weight" for "encoder.fc.weight".
inline std::string_view OwnerOf(std::string_view name) {
  return name.substr(0, name.rfind('.') + 1);
}
inline std::string_view LeafOf(std::string_view name) { return name.substr(name.rfind('.') + 1); }

// The owner, less what a parametrization or the cells of a stacked recurrent layer add to it.
std::string_view LayerOf(std::string_view name);
// "lstm.0.cell_fw.weight_ih", as against its other name, "lstm.weight_ih_l0".
bool IsNestedRecurrentName(std::string_view name);
// A weight that PyTorch's MultiheadAttention holds itself, and the layers that Paddle's has
// instead.
inline bool IsAttentionInput(std::string_view name) {
  return LeafOf(name) == "in_proj_weight" || LeafOf(name) == "q_proj_weight";
}
inline constexpr const char* kAttentionProjections[] = {"q_proj.", "k_proj.", "v_proj."};
// BatchNorm's count of batches, which Paddle does not keep.
inline bool IsBatchCounter(std::string_view name) { return LeafOf(name) == "num_batches_tracked"; }

// Finds tensors by the names that Paddle would give them. `table` must outlive it, unchanged.
class SourceIndex {
 public:
  explicit SourceIndex(const Table& table);

  const Table& table() const { return table_; }
  const Entry& at(SourcePart part) const { return table_.entries[part.entry]; }
  // The axis on which a third is cut, and the shape that results.
  int ThirdsAxis(SourcePart part) const { return at(part).decision == Decision::kTransposed; }
  Shape ShapeOf(SourcePart part) const;

  SourcePart Find(std::string_view name, PaddleClass paddle_class) const;

 private:
  SourcePart Exactly(std::string_view name) const;
  SourcePart Joined(std::initializer_list<std::string_view> parts) const;
  SourcePart FindRenamed(std::string_view name, PaddleClass paddle_class) const;
  SourcePart FindParametrized(std::string_view name) const;
  SourcePart FindRecurrent(std::string_view name) const;
  SourcePart FindAttention(std::string_view name) const;

  const Table& table_;
  boost::unordered_flat_map<std::string_view, uint32_t, std::hash<std::string_view>> by_name_;
  mutable std::string candidate_;
};

}  // namespace pdconv::like
