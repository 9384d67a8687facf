#include "common/mapping/like/likely_pairs.h"

#include <algorithm>
#include <map>

#include "common/mapping/edit/names.h"

namespace pdconv::like {
namespace {

// Each candidate of one side is compared with every one of the other, so their number is limited.
constexpr size_t kMaxCandidates = 400;

// The tensors that are renamed together: those of one layer, or else a single tensor.
struct TensorGroup {
  std::string_view name;
  // These are indices of the source's entries, or of the target's keys.
  std::vector<uint32_t> members;
  // These are the members' shapes in sorted order. Axes of size 1 are left out, and the axes of a
  // matrix are sorted, so that a transpose or the reshaping of a vector makes no difference.
  std::vector<Shape> sizes;

  void AddSize(Shape shape) {
    std::erase(shape, 1);
    if (shape.size() == 2) std::ranges::sort(shape);
    sizes.insert(std::ranges::upper_bound(sizes, shape), shape);
  }
};

class TensorGroups {
 public:
  TensorGroup& Add(std::string_view name, uint32_t member) {
    const auto [found, is_new] = index_.try_emplace(name, all_.size());
    if (is_new) all_.push_back({name});
    all_[found->second].members.push_back(member);
    return all_[found->second];
  }

  // Returns the candidates for pairing. With `in_groups`, one candidate holds all the items whose
  // names differ only in their numbers. Otherwise each item is a candidate by itself.
  std::vector<std::vector<const TensorGroup*>> Candidates(bool in_groups) const {
    std::vector<std::vector<const TensorGroup*>> candidates;
    Names names;
    for (const TensorGroup& tensors : all_) {
      names.push_back(tensors.name);
      if (!in_groups) candidates.push_back({&tensors});
    }
    for (const NameGroup& group : in_groups ? GroupNames(names) : std::vector<NameGroup>()) {
      candidates.emplace_back();
      for (const size_t member : group.members) candidates.back().push_back(&all_[member]);
    }
    candidates.resize(std::min(candidates.size(), kMaxCandidates));
    return candidates;
  }

 private:
  std::vector<TensorGroup> all_;
  std::map<std::string_view, size_t> index_;
};

class LikelyPairSearch {
 public:
  explicit LikelyPairSearch(const Comparison& comparison)
      : comparison_(comparison),
        entries_(comparison.source.table().entries),
        keys_(comparison.target.keys),
        likely_{.unused = comparison.unused, .missing = comparison.missing},
        entry_is_taken_(entries_.size()),
        key_is_taken_(keys_.size()) {}

  LikelyPairs Run() {
    for (const bool by_layer : {true, false}) {
      for (const bool in_groups : {true, false}) {
        Pair(SourceGroups(by_layer), TargetGroups(by_layer), by_layer, in_groups);
        std::erase_if(likely_.unused, [&](uint32_t i) { return entry_is_taken_[i]; });
        std::erase_if(likely_.missing, [&](uint32_t i) { return key_is_taken_[i]; });
      }
    }
    return std::move(likely_);
  }

 private:
  // Only this many tensors of a layer are compared. No real layer has more.
  static constexpr size_t kMaxSizes = 64;

  TensorGroups SourceGroups(bool by_layer) const {
    TensorGroups groups;
    for (const uint32_t i : likely_.unused) {
      const std::string& name = entries_[i].name;
      TensorGroup& tensors = groups.Add(by_layer ? LayerOf(name) : name, i);
      Shape shape = entries_[i].tensor.shape();
      const bool is_fused = by_layer && LeafOf(name).starts_with("in_proj_") && !shape.empty();
      if (is_fused) shape[0] /= 3;
      for (int part = 0; part < (is_fused ? 3 : 1) && tensors.sizes.size() < kMaxSizes; ++part) {
        tensors.AddSize(shape);
      }
    }
    return groups;
  }

  TensorGroups TargetGroups(bool by_layer) const {
    const bool has_fused = std::ranges::any_of(
        likely_.unused, [&](uint32_t i) { return IsAttentionInput(entries_[i].name); });
    TensorGroups groups;
    for (const uint32_t i : likely_.missing) {
      std::string_view name = by_layer ? LayerOf(keys_[i].name) : keys_[i].name;
      for (const std::string_view projection : kAttentionProjections) {
        if (has_fused && name.ends_with(projection)) name.remove_suffix(projection.size());
      }
      TensorGroup& tensors = groups.Add(name, i);
      const bool is_second_name = keys_[i].parameter != i && IsNestedRecurrentName(keys_[i].name);
      if (!is_second_name && tensors.sizes.size() < kMaxSizes) tensors.AddSize(keys_[i].shape);
    }
    return groups;
  }

  // Whether it makes sense to suggest this rename. A layer must get a different name, and a lone
  // weight or bias must stay in its layer.
  bool MayRename(std::string_view from, std::string_view key, bool by_layer) const {
    const std::string to = comparison_.prefixes.ToSource(key);
    if (by_layer) return from != to;
    return OwnerOf(from) == OwnerOf(to) || (LeafOf(from) != "weight" && LeafOf(from) != "bias");
  }

  // Pairs the candidates that have the same sizes. Those whose names have the most words alike go
  // first, and the rest are paired in order.
  void Pair(const TensorGroups& sources, const TensorGroups& targets, bool by_layer,
            bool in_groups) {
    const auto all_from = sources.Candidates(in_groups);
    const auto all_to = targets.Candidates(in_groups);
    std::multimap<size_t, std::pair<size_t, size_t>, std::greater<>> ranked;
    for (size_t j = 0; j < all_to.size(); ++j) {
      const Words words = WordsOf(all_to[j][0]->name);
      for (size_t i = 0; i < all_from.size(); ++i) {
        if (std::ranges::equal(all_from[i], all_to[j], {}, &TensorGroup::sizes,
                               &TensorGroup::sizes) &&
            MayRename(all_from[i][0]->name, all_to[j][0]->name, by_layer)) {
          ranked.emplace(CountAlike(WordsOf(all_from[i][0]->name), words), std::pair(i, j));
        }
      }
    }
    for (const auto& [score, pair] : ranked) {
      const auto& from = all_from[pair.first];
      const auto& to = all_to[pair.second];
      if (entry_is_taken_[from[0]->members[0]] || key_is_taken_[to[0]->members[0]]) continue;
      for (size_t i = 0; i < from.size(); ++i) Take(*from[i], *to[i]);
    }
  }

  void Take(const TensorGroup& from, const TensorGroup& to) {
    for (const uint32_t i : to.members) key_is_taken_[i] = true;
    for (const uint32_t i : from.members) {
      entry_is_taken_[i] = true;
      const std::string& name = entries_[i].name;
      likely_.renames.push_back(
          {name, comparison_.prefixes.ToSource(to.name) + name.substr(from.name.size())});
    }
  }

  const Comparison& comparison_;
  const std::vector<Entry>& entries_;
  const std::vector<TargetKey>& keys_;
  LikelyPairs likely_;
  std::vector<bool> entry_is_taken_;
  std::vector<bool> key_is_taken_;
};

// Returns the lengths of the endings that both names have after a dot, longest first. No ending
// takes in a whole name.
std::vector<size_t> SharedEnds(std::string_view from, std::string_view to) {
  std::vector<size_t> lengths;
  for (size_t n = 1; n < std::min(from.size(), to.size()); ++n) {
    if (from[from.size() - n] != to[to.size() - n]) break;
    if (from[from.size() - n] == '.') lengths.insert(lengths.begin(), n - 1);
  }
  return lengths;
}

// Replaces renames of single tensors by one rename of their common prefix, wherever that has
// exactly the same effect.
std::vector<Rename> AsPrefixes(const std::vector<Rename>& renames, const Table& source) {
  std::map<std::string_view, std::string_view> new_names;
  for (const Rename& rename : renames) new_names.emplace(rename.from, rename.to);
  for (const Entry& entry : source.entries) new_names.emplace(entry.name, entry.name);
  const auto holds_for_all = [&](std::string_view from, std::string_view to) {
    auto each = new_names.lower_bound(from);
    for (; each != new_names.end() && each->first.starts_with(from); ++each) {
      const auto& [old_name, new_name] = *each;
      if (!new_name.starts_with(to) || new_name.substr(to.size()) != old_name.substr(from.size())) {
        return false;
      }
    }
    return true;
  };
  std::vector<Rename> shortest;
  std::map<std::string_view, bool> tried;
  const auto cover = [&](std::string_view from, std::string_view to, size_t end) {
    from.remove_suffix(end);
    to.remove_suffix(end);
    const auto [verdict, is_new] = tried.try_emplace(from);
    if (!is_new) return verdict->second;
    verdict->second = holds_for_all(from, to);
    if (verdict->second) shortest.push_back({std::string(from), std::string(to), "*"});
    return verdict->second;
  };
  for (const Rename& rename : renames) {
    const auto covers = [&](size_t end) { return cover(rename.from, rename.to, end); };
    if (std::ranges::none_of(SharedEnds(rename.from, rename.to), covers))
      shortest.push_back(rename);
  }
  return shortest;
}

}  // namespace

LikelyPairs FindLikelyPairs(const Comparison& comparison) {
  LikelyPairs likely = LikelyPairSearch(comparison).Run();
  if (!likely.renames.empty())
    likely.renames = AsPrefixes(likely.renames, comparison.source.table());
  return likely;
}

}  // namespace pdconv::like
