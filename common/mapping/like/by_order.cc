#include "common/mapping/like/by_order.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <boost/container_hash/hash.hpp>
#include <format>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/edit/names.h"
#include "common/mapping/like/renames.h"
#include "common/mapping/like/swaps.h"

namespace pdconv::like {
namespace {

constexpr size_t kMaxDescribedTensors = 6;

using Members = boost::container::small_vector<uint32_t, 4>;
using LayerIndex = boost::unordered_flat_map<std::string_view, size_t, std::hash<std::string_view>>;

struct Layer {
  // The name ends in a dot. It is empty for the tensors that the model holds directly.
  std::string name;
  // These are indices of the source's entries, or of the target's keys.
  Members members;
  // This is set for the q, k and v layers that stand for one fused attention layer. All three have
  // the same members.
  bool is_projection = false;
};

// Groups entries or keys into layers, in the order in which the layers first appear.
template <typename Item, typename Skip>
std::vector<Layer> LayersOf(const std::vector<Item>& items, const Skip& skip) {
  std::vector<Layer> layers;
  LayerIndex index;
  for (uint32_t i = 0; i < items.size(); ++i) {
    if (skip(i)) continue;
    const auto [found, is_new] = index.try_emplace(LayerOf(items[i].name), layers.size());
    if (is_new) layers.push_back({std::string(found->first)});
    layers[found->second].members.push_back(i);
  }
  return layers;
}

// Paddle has three layers where PyTorch has one with fused attention, so that one counts as three.
std::vector<Layer> SourceLayers(const Table& table, const Target& target) {
  const std::vector<Entry>& entries = table.entries;
  std::vector<Layer> layers =
      LayersOf(entries, [&](size_t i) { return IsBatchCounter(entries[i].name); });
  if (std::ranges::any_of(target.keys, IsAttentionInput, &TargetKey::name)) return layers;
  std::vector<Layer> split;
  for (Layer& layer : layers) {
    if (std::ranges::none_of(layer.members,
                             [&](size_t i) { return IsAttentionInput(entries[i].name); })) {
      split.push_back(std::move(layer));
      continue;
    }
    for (const char* projection : kAttentionProjections) {
      split.push_back({layer.name + projection, layer.members, true});
    }
  }
  return split;
}

// If some layers have the same set of names on both sides, in a different order, this reorders the
// source's so that they pair by name. A name that merely recurs at another position, as when a
// Sequential is renumbered, is not part of such a closed set and stays where it is.
void FollowPermutedNames(std::vector<Layer>& sources, const std::vector<Layer>& targets) {
  LayerIndex position_of;
  for (size_t i = 0; i < std::min(sources.size(), targets.size()); ++i) {
    position_of.emplace(targets[i].name, i);
  }
  std::vector<bool> seen(sources.size());
  std::vector<size_t> chain;
  for (size_t start = 0; start < sources.size(); ++start) {
    chain.clear();
    size_t next = start;
    while (next != SIZE_MAX && !seen[next]) {
      seen[next] = true;
      chain.push_back(next);
      const auto found = position_of.find(sources[next].name);
      next = found == position_of.end() ? SIZE_MAX : found->second;
    }
    if (next != start) continue;
    for (size_t i = 1; i < chain.size(); ++i) std::swap(sources[start], sources[chain[i]]);
  }
}

class OrderedPairing {
 public:
  OrderedPairing(const SourceIndex& source, const Target& target, const std::vector<bool>& optional)
      : source_(source),
        entries_(source.table().entries),
        keys_(target.keys),
        sources_(SourceLayers(source.table(), target)),
        targets_(LayersOf(keys_, [&](size_t i) { return optional[i]; })),
        pairing_(keys_.size()),
        is_used_(entries_.size()) {}

  Pairing Run(std::string_view recipe) {
    FollowPermutedNames(sources_, targets_);
    std::vector<LayerPair> pairs;
    for (size_t i = 0; i < std::max(sources_.size(), targets_.size()); ++i) {
      if (i >= std::min(sources_.size(), targets_.size()) || !PairLayer(sources_[i], targets_[i])) {
        RefuseAt(i);
      }
      pairs.push_back(Summary(sources_[i], targets_[i]));
    }
    RefuseSwappable(pairs, recipe);
    return std::move(pairing_);
  }

 private:
  bool PairLayer(const Layer& from, const Layer& to) {
    const bool is_stacked = std::ranges::any_of(
        to.members, [&](size_t i) { return IsNestedRecurrentName(keys_[i].name); });
    Members open;
    for (const uint32_t i : to.members) {
      const TargetKey& key = keys_[i];
      // Paddle lists a recurrent layer's parameters under both flat and nested names. Only the
      // nested ones are paired here, and the flat ones are filled from them later.
      if (is_stacked && key.paddle_class != PaddleClass::kUnknown &&
          !IsNestedRecurrentName(key.name))
        continue;
      const SourcePart part =
          source_.Find(from.name + key.name.substr(to.name.size()), key.paddle_class);
      if (!part) {
        open.push_back(i);
      } else if (ElementCount(source_.ShapeOf(part)) != ElementCount(key.shape)) {
        return false;
      } else {
        pairing_[i] = part;
        is_used_[part.entry] = true;
      }
    }
    return from.is_projection ? open.empty() : PairBySize(from, open);
  }

  // Pairs the remaining tensors of a layer, whose own names differ too, by their numbers of
  // elements. Fails if two of them have the same number.
  bool PairBySize(const Layer& from, const Members& open) {
    boost::unordered_flat_map<int64_t, uint32_t> unused;
    for (const uint32_t i : from.members) {
      if (!is_used_[i] && !unused.emplace(entries_[i].tensor.element_count(), i).second)
        return false;
    }
    for (const uint32_t i : open) {
      const auto found = unused.find(ElementCount(keys_[i].shape));
      if (found == unused.end()) return false;
      pairing_[i] = {found->second};
      unused.erase(found);
    }
    return unused.empty();
  }

  LayerPair Summary(const Layer& from, const Layer& to) const {
    LayerPair pair{from.name, to.name, 0, true};
    for (const uint32_t i : to.members) {
      if (!pairing_[i]) continue;
      Shape shape = source_.ShapeOf(pairing_[i]);
      // A matrix of an unknown class would fit either way round, so the order of its axes does not
      // tell it from another.
      const bool is_known = keys_[i].paddle_class != PaddleClass::kUnknown &&
                            keys_[i].paddle_class != PaddleClass::kOtherClass;
      if (shape.size() == 2 && !is_known) std::ranges::sort(shape);
      pair.signature += boost::hash_range(shape.begin(), shape.end());
      pair.holds_only_vectors &= shape.size() < 2;
    }
    return pair;
  }

  template <typename Item, typename ShapeOf>
  static std::string Describe(const std::vector<Layer>& layers, size_t position,
                              const std::vector<Item>& items, const ShapeOf& shape_of) {
    if (position >= layers.size()) return "nothing more";
    std::string text;
    size_t count = 0;
    for (const uint32_t i : layers[position].members) {
      if (++count > kMaxDescribedTensors) return text + ", ...";
      text += std::format("{}{} {}", count > 1 ? ", " : "", Quote(items[i].name),
                          FormatShape(shape_of(items[i])));
    }
    return text;
  }

  [[noreturn]] void RefuseAt(size_t position) const {
    Refuse(
        "--by-order: the source has {} and the target {}, and they first disagree at layer {}\n"
        "  source: {}\n  target: {}\n"
        "if a layer here or earlier is on one side only, leave it out with --drop or "
        "--allow-missing. If the order differs, as it does in a safetensors file, which is sorted "
        "by name, leave out --by-order to get a recipe that renames",
        Count(sources_.size(), "layer"), targets_.size(), position + 1,
        Describe(sources_, position, entries_, [](const Entry& e) { return e.tensor.shape(); }),
        Describe(targets_, position, keys_, [](const TargetKey& key) { return key.shape; }));
  }

  void RefuseSwappable(const std::vector<LayerPair>& pairs, std::string_view recipe) const {
    std::vector<Rename> renames;
    for (const size_t i : FindSwappable(pairs)) {
      renames.push_back({std::string(pairs[i].source), std::string(pairs[i].target), "{leaf}"});
    }
    if (renames.empty()) return;
    Refuse(
        "--by-order: {} have the shapes of a neighbour, and their names do not show which is "
        "which. These lines pair them by position; correct them by the models' code, then give "
        "them with --recipe FILE, beside --by-order:{}",
        Count(renames.size(), "layer"), SuggestRecipe(renames, source_.table(), recipe));
  }

  const SourceIndex& source_;
  const std::vector<Entry>& entries_;
  const std::vector<TargetKey>& keys_;
  std::vector<Layer> sources_;
  std::vector<Layer> targets_;
  Pairing pairing_;
  std::vector<bool> is_used_;
};

}  // namespace

Pairing PairByOrder(const SourceIndex& source, const Target& target,
                    const std::vector<bool>& optional, std::string_view recipe) {
  return OrderedPairing(source, target, optional).Run(recipe);
}

}  // namespace pdconv::like
