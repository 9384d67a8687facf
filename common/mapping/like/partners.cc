#include "common/mapping/like/partners.h"

#include <algorithm>
#include <map>

#include "common/mapping/edit/names.h"

namespace pdconv::like {
namespace {

// Partners are sought among this many groups or names of each side.
constexpr size_t kMaxCandidates = 400;

// What takes a partner: a layer, or else one tensor.
struct Unit {
  std::string_view name;
  // Indices of entries or keys.
  std::vector<uint32_t> members;
  // Sorted, and without what a transpose or a reshape of a vector would change.
  std::vector<Shape> sizes;

  void AddSize(Shape shape) {
    std::erase(shape, 1);
    if (shape.size() == 2) std::ranges::sort(shape);
    sizes.insert(std::ranges::upper_bound(sizes, shape), shape);
  }
};

class Units {
 public:
  Unit& Add(std::string_view name, uint32_t member) {
    const auto [found, is_new] = index_.try_emplace(name, all_.size());
    if (is_new) all_.push_back({name});
    all_[found->second].members.push_back(member);
    return all_[found->second];
  }

  // Those that take partners together: each alone, or one name over all its layers.
  std::vector<std::vector<const Unit*>> Candidates(bool in_groups) const {
    std::vector<std::vector<const Unit*>> candidates;
    Names names;
    for (const Unit& unit : all_) {
      names.push_back(unit.name);
      if (!in_groups) candidates.push_back({&unit});
    }
    for (const NameGroup& group : in_groups ? GroupNames(names) : std::vector<NameGroup>()) {
      candidates.emplace_back();
      for (const size_t member : group.members) candidates.back().push_back(&all_[member]);
    }
    candidates.resize(std::min(candidates.size(), kMaxCandidates));
    return candidates;
  }

 private:
  std::vector<Unit> all_;
  std::map<std::string_view, size_t> index_;
};

class PartnerSearch {
 public:
  explicit PartnerSearch(const Match& match)
      : match_(match),
        entries_(match.source.table().entries),
        keys_(match.target.keys),
        partners_{.unused = match.unused, .missing = match.missing},
        entry_is_taken_(entries_.size()),
        key_is_taken_(keys_.size()) {}

  Partners Run() {
    for (const bool by_layer : {true, false}) {
      for (const bool in_groups : {true, false}) {
        Pair(SourceUnits(by_layer), TargetUnits(by_layer), by_layer, in_groups);
        std::erase_if(partners_.unused, [&](uint32_t i) { return entry_is_taken_[i]; });
        std::erase_if(partners_.missing, [&](uint32_t i) { return key_is_taken_[i]; });
      }
    }
    return std::move(partners_);
  }

 private:
  // A layer with more tensors than any real one is compared by its first.
  static constexpr size_t kMaxSizes = 64;

  Units SourceUnits(bool by_layer) const {
    Units units;
    for (const uint32_t i : partners_.unused) {
      const std::string& name = entries_[i].name;
      Unit& unit = units.Add(by_layer ? LayerOf(name) : name, i);
      Shape shape = entries_[i].tensor.shape();
      const bool is_fused = by_layer && LeafOf(name).starts_with("in_proj_") && !shape.empty();
      if (is_fused) shape[0] /= 3;
      for (int part = 0; part < (is_fused ? 3 : 1) && unit.sizes.size() < kMaxSizes; ++part) {
        unit.AddSize(shape);
      }
    }
    return units;
  }

  Units TargetUnits(bool by_layer) const {
    const bool has_fused = std::ranges::any_of(
        partners_.unused, [&](uint32_t i) { return IsAttentionInput(entries_[i].name); });
    Units units;
    for (const uint32_t i : partners_.missing) {
      std::string_view name = by_layer ? LayerOf(keys_[i].name) : keys_[i].name;
      for (const std::string_view share : kAttentionShares) {
        if (has_fused && name.ends_with(share)) name.remove_suffix(share.size());
      }
      Unit& unit = units.Add(name, i);
      const bool is_second_name = keys_[i].parameter != i && IsNestedRecurrentName(keys_[i].name);
      if (!is_second_name && unit.sizes.size() < kMaxSizes) unit.AddSize(keys_[i].shape);
    }
    return units;
  }

  // A layer needs another name. A weight or bias does not move to another layer alone.
  bool MayRename(std::string_view from, std::string_view key, bool by_layer) const {
    const std::string to = match_.prefixes.ToSource(key);
    if (by_layer) return from != to;
    return OwnerOf(from) == OwnerOf(to) || (LeafOf(from) != "weight" && LeafOf(from) != "bias");
  }

  // Pairs candidates of the same sizes: first those with the most words alike, then in order.
  void Pair(const Units& sources, const Units& targets, bool by_layer, bool in_groups) {
    const auto all_from = sources.Candidates(in_groups);
    const auto all_to = targets.Candidates(in_groups);
    std::multimap<size_t, std::pair<size_t, size_t>, std::greater<>> ranked;
    for (size_t j = 0; j < all_to.size(); ++j) {
      const Words words = WordsOf(all_to[j][0]->name);
      for (size_t i = 0; i < all_from.size(); ++i) {
        if (std::ranges::equal(all_from[i], all_to[j], {}, &Unit::sizes, &Unit::sizes) &&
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

  void Take(const Unit& from, const Unit& to) {
    for (const uint32_t i : to.members) key_is_taken_[i] = true;
    for (const uint32_t i : from.members) {
      entry_is_taken_[i] = true;
      const std::string& name = entries_[i].name;
      partners_.renames.push_back(
          {name, match_.prefixes.ToSource(to.name) + name.substr(from.name.size())});
    }
  }

  const Match& match_;
  const std::vector<Entry>& entries_;
  const std::vector<Key>& keys_;
  Partners partners_;
  std::vector<bool> entry_is_taken_;
  std::vector<bool> key_is_taken_;
};

// The lengths of the dotted ends that both names have, longest first. Neither is left empty.
std::vector<size_t> SharedEnds(std::string_view from, std::string_view to) {
  std::vector<size_t> lengths;
  for (size_t n = 1; n < std::min(from.size(), to.size()); ++n) {
    if (from[from.size() - n] != to[to.size() - n]) break;
    if (from[from.size() - n] == '.') lengths.insert(lengths.begin(), n - 1);
  }
  return lengths;
}

// Renames a whole prefix wherever that changes no name otherwise than `renames` would.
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

Partners FindPartners(const Match& match) {
  Partners partners = PartnerSearch(match).Run();
  if (!partners.renames.empty())
    partners.renames = AsPrefixes(partners.renames, match.source.table());
  return partners;
}

}  // namespace pdconv::like
