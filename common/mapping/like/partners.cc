#include "common/mapping/like/partners.h"

#include <algorithm>
#include <map>

#include "common/mapping/names.h"

namespace pdconv::like {
namespace {

// Partners are sought among this many groups or names of each side.
constexpr size_t kMaxCandidates = 400;

// Tensors that take a partner together: one name over all its layers, or a lone name.
struct Candidate {
  std::vector<uint32_t> members;
  std::string_view leaf;
  Words words;
  // Of all the members, without what a transpose or a reshape of a vector would change.
  std::vector<Shape> sizes;
};

template <typename Item, typename ShapeOf>
std::vector<Candidate> CandidatesOf(const std::vector<Item>& items,
                                    const std::vector<uint32_t>& chosen, bool in_groups,
                                    const ShapeOf& shape_of) {
  Names names;
  for (const uint32_t i : chosen) names.emplace_back(items[i].name);
  std::vector<NameGroup> groups = in_groups ? GroupNames(names) : std::vector<NameGroup>();
  for (size_t i = 0; !in_groups && i < std::min(names.size(), kMaxCandidates); ++i) {
    groups.push_back({.members = {i}});
  }
  groups.resize(std::min(groups.size(), kMaxCandidates));
  std::vector<Candidate> candidates;
  for (const NameGroup& group : groups) {
    const std::string_view first = names[group.members[0]];
    Candidate& candidate = candidates.emplace_back(Candidate{{}, LeafOf(first), WordsOf(first)});
    for (const size_t member : group.members) {
      candidate.members.push_back(chosen[member]);
      Shape& sizes = candidate.sizes.emplace_back(shape_of(items[chosen[member]]));
      std::erase(sizes, 1);
      if (sizes.size() == 2) std::ranges::sort(sizes);
    }
  }
  return candidates;
}

// Pairs candidates of the same sizes: first those with the most words alike, then in order.
void PairCandidates(const Match& match, bool in_groups, Partners& partners) {
  const std::vector<Entry>& entries = match.source.table().entries;
  const auto sources = CandidatesOf(entries, partners.unused, in_groups,
                                    [](const Entry& entry) { return entry.tensor.shape(); });
  const auto keys = CandidatesOf(match.target.keys, partners.missing, in_groups,
                                 [](const Key& key) { return key.shape; });
  std::multimap<size_t, std::pair<const Candidate*, const Candidate*>, std::greater<>> ranked;
  for (const Candidate& key : keys) {
    for (const Candidate& source : sources) {
      if (source.sizes != key.sizes) continue;
      const size_t score = CountAlike(source.words, key.words) + (source.leaf == key.leaf ? 8 : 0);
      ranked.emplace(score, std::pair(&source, &key));
    }
  }
  std::vector<bool> entry_is_taken(entries.size());
  std::vector<bool> key_is_taken(match.target.keys.size());
  for (const auto& [score, pair] : ranked) {
    const auto [source, key] = pair;
    if (entry_is_taken[source->members[0]] || key_is_taken[key->members[0]]) continue;
    for (size_t i = 0; i < key->members.size(); ++i) {
      entry_is_taken[source->members[i]] = key_is_taken[key->members[i]] = true;
      partners.renames.push_back(
          {entries[source->members[i]].name,
           match.prefixes.ToSource(match.target.keys[key->members[i]].name)});
    }
  }
  std::erase_if(partners.unused, [&](uint32_t i) { return entry_is_taken[i]; });
  std::erase_if(partners.missing, [&](uint32_t i) { return key_is_taken[i]; });
}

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
  Partners partners{.unused = match.unused, .missing = match.missing};
  PairCandidates(match, /*in_groups=*/true, partners);
  PairCandidates(match, /*in_groups=*/false, partners);
  if (!partners.renames.empty())
    partners.renames = AsPrefixes(partners.renames, match.source.table());
  return partners;
}

}  // namespace pdconv::like
