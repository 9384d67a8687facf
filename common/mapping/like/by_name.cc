#include "common/mapping/like/by_name.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/mapping/edit/names.h"

namespace pdconv::like {
namespace {

constexpr size_t kMaxPrefixParts = 4;
// For speed, prefixes are tried on a sample of about this many keys. If the sample leads to a poor
// choice, the job stops with a mismatch.
constexpr size_t kSampledKeys = 1024;

struct SharedPrefix {
  std::string_view text;
  bool is_on_all;
};

// Returns the empty prefix, followed by ever longer ones that more than half of the names have.
std::vector<SharedPrefix> SharedPrefixes(const Names& names) {
  std::vector<SharedPrefix> prefixes = {{"", true}};
  while (prefixes.size() <= kMaxPrefixParts) {
    const size_t known = prefixes.back().text.size();
    // The Boyer-Moore majority vote finds the prefix that most names have, if there is one, without
    // counting each prefix.
    std::string_view leader;
    size_t lead = 0;
    for (const std::string_view name : names) {
      const std::string_view prefix = name.substr(0, name.find('.', known) + 1);
      if (lead == 0) leader = prefix;
      lead = prefix == leader ? lead + 1 : lead - 1;
    }
    const size_t count =
        std::ranges::count_if(names, [&](auto name) { return name.starts_with(leader); });
    if (leader.empty() || 2 * count <= names.size()) break;
    prefixes.push_back({leader, count == names.size()});
  }
  return prefixes;
}

SourcePart FindUnder(const Prefixes& prefixes, const SourceIndex& source, const TargetKey& key) {
  if (!prefixes.source.empty() || !prefixes.target.empty()) {
    if (const SourcePart found = source.Find(prefixes.ToSource(key.name), key.paddle_class))
      return found;
  }
  return source.Find(key.name, key.paddle_class);
}

}  // namespace

std::string Prefixes::ToSource(std::string_view key) const {
  if (!key.starts_with(target)) return std::string(key);
  return source + std::string(key.substr(target.size()));
}

std::string Prefixes::Describe() const {
  if (target.empty()) return source.empty() ? "" : ", less the source's prefix " + Quote(source);
  if (source.empty()) return ", less the target's prefix " + Quote(target);
  return std::format(", with the target's prefix {} for {}", Quote(target), Quote(source));
}

Prefixes FindPrefixes(const SourceIndex& source, const Target& target,
                      const std::vector<bool>& optional) {
  std::vector<const TargetKey*> sample;
  Names keys;
  // Weights and biases alternate, so an even step could sample only one of the two.
  const size_t step = target.keys.size() / kSampledKeys | 1;
  for (size_t i = 0; i < target.keys.size(); ++i) {
    if (!optional[i]) keys.emplace_back(target.keys[i].name);
    if (i % step == 0) sample.push_back(&target.keys[i]);
  }
  const auto pairs_under = [&](const Prefixes& prefixes) {
    return std::ranges::count_if(sample, [&](const TargetKey* key) {
      return static_cast<bool>(source.Find(prefixes.ToSource(key->name), key->paddle_class));
    });
  };
  Prefixes best;
  auto most = pairs_under(best);
  if (most == std::ssize(sample)) return best;

  const std::vector<SharedPrefix> of_source = SharedPrefixes(NamesOf(source.table().entries));
  for (const SharedPrefix& to : SharedPrefixes(keys)) {
    for (const SharedPrefix& from : of_source) {
      if (!from.text.empty() && !to.text.empty() && !(from.is_on_all && to.is_on_all)) continue;
      const Prefixes prefixes{std::string(from.text), std::string(to.text)};
      if (const auto count = pairs_under(prefixes); count > most) {
        most = count;
        best = prefixes;
      }
    }
  }
  return best;
}

Pairing PairByName(const SourceIndex& source, const Target& target, const Prefixes& prefixes) {
  Pairing pairing;
  pairing.reserve(target.keys.size());
  for (const TargetKey& key : target.keys) pairing.push_back(FindUnder(prefixes, source, key));
  return pairing;
}

}  // namespace pdconv::like
