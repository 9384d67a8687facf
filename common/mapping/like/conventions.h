// The conventions by which PyTorch and Paddle name the parameters of the same layers.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <string_view>
#include <vector>

#include "common/mapping/target.h"
#include "common/tensor/table.h"

namespace pdconv::like {

// The entry of the source, or the third of one, that fills a key of the target.
struct SourcePart {
  static constexpr uint32_t kNone = UINT32_MAX;

  // This is an index into the source's entries, or kNone if nothing fills the key.
  uint32_t entry = kNone;
  // For fused attention, this is 0, 1 or 2 for the third that holds the query, the key or the
  // value.
  int8_t third = -1;
  // This is set if the two names differ, and a convention paired them.
  bool by_convention = false;

  explicit operator bool() const { return entry != kNone; }
};

// A pairing has one item for each of the target's keys.
using Pairing = std::vector<SourcePart>;

// The owner of "encoder.fc.weight" is "encoder.fc.", and its leaf is "weight".
inline std::string_view OwnerOf(std::string_view name) {
  return name.substr(0, name.rfind('.') + 1);
}
inline std::string_view LeafOf(std::string_view name) { return name.substr(name.rfind('.') + 1); }

// Returns the owner, without the words that a parametrization or the cells of a stacked recurrent
// layer add to it.
std::string_view LayerOf(std::string_view name);
// Paddle lists a recurrent weight under a nested name, such as "lstm.0.cell_fw.weight_ih", and a
// flat one, such as "lstm.weight_ih_l0". This tells whether `name` is a nested one.
bool IsNestedRecurrentName(std::string_view name);
// Whether `name` is an input projection that PyTorch's MultiheadAttention holds directly. Paddle's
// has the three layers of kAttentionProjections instead.
inline bool IsAttentionInput(std::string_view name) {
  return LeafOf(name) == "in_proj_weight" || LeafOf(name) == "q_proj_weight";
}
inline constexpr const char* kAttentionProjections[] = {"q_proj.", "k_proj.", "v_proj."};
// Whether `name` is BatchNorm's count of batches, which Paddle does not store.
inline bool IsBatchCounter(std::string_view name) { return LeafOf(name) == "num_batches_tracked"; }

// Finds the source's tensors by the names that Paddle would give them. `table` must outlive the
// index, and its entries must not change meanwhile.
class SourceIndex {
 public:
  explicit SourceIndex(const Table& table);

  const Table& table() const { return table_; }
  const Entry& at(SourcePart part) const { return table_.entries[part.entry]; }
  // Returns the axis along which fused attention is cut into thirds.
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
