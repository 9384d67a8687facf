#include "common/mapping/like/ties.h"

#include <algorithm>
#include <map>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/edit/names.h"

namespace pdconv::like {
namespace {

bool AreTied(const Entry& left, const Entry& right) {
  // Paddle saves a separate copy of a tied parameter for each of its names. In a Paddle source,
  // only the shared internal name shows the tie.
  const bool has_one_name =
      !left.internal_name.empty() && left.internal_name == right.internal_name;
  return left.decision == right.decision && (has_one_name || left.tensor.SameView(right.tensor));
}

// Unpairs each key whose entry already fills another parameter. Exact names go first, so a key
// "scale" cannot take the entry "weight" from a key "weight". A recurrent layer's flat and nested
// names may use the same entry, even if no internal name shows that they are tied.
void UnpairDoubleUses(const Target& target, size_t entry_count, Pairing& pairing) {
  std::vector<uint32_t> taker(entry_count, SourcePart::kNone);
  for (const bool by_convention : {false, true}) {
    for (size_t i = 0; i < pairing.size(); ++i) {
      SourcePart& part = pairing[i];
      const TargetKey& key = target.keys[i];
      if (!part || part.by_convention != by_convention) continue;
      if (taker[part.entry] == SourcePart::kNone) {
        if (part.third < 0) taker[part.entry] = key.parameter;
      } else if (taker[part.entry] != key.parameter && !IsNestedRecurrentName(key.name)) {
        part = {};
      }
    }
  }
}

[[noreturn]] void RefuseUntied(const SourceIndex& source, const std::vector<bool>& is_untied,
                               const std::pair<SourcePart, SourcePart>& example) {
  Refuse(
      "the target has one parameter for {} and {}, which the source stores apart, so Paddle would "
      "keep only one. If they differ, untie them in the Paddle model. If they are copies, add:\n  "
      "{}",
      Quote(source.at(example.first).name), Quote(source.at(example.second).name),
      SuggestFlags("--drop", NamesOf(source.table().entries),
                   [&](size_t i) { return is_untied[i]; }));
}

// Returns where an entry's bytes start, which is the same for entries that are the same view.
std::pair<const Source*, int64_t> StartOf(const Entry& entry) {
  if (entry.tensor.pieces().empty()) return {};
  return {entry.tensor.pieces()[0].source.get(), entry.tensor.pieces()[0].offset};
}

// Moves from `entries` to `aliases` those that are tied to an entry that is used whole.
void SeparateAliases(const Table& source, const std::vector<bool>& is_used, Unused& unused) {
  std::map<std::pair<const Source*, int64_t>, const Entry*> used_at;
  std::map<std::string_view, const Entry*> used_as;
  for (const uint32_t i : unused.entries) {
    used_at[StartOf(source.entries[i])];
    used_as[source.entries[i].internal_name];
  }
  for (size_t i = 0; i < is_used.size(); ++i) {
    const Entry& entry = source.entries[i];
    if (!is_used[i]) continue;
    if (const auto at = used_at.find(StartOf(entry)); at != used_at.end()) at->second = &entry;
    if (const auto as = used_as.find(entry.internal_name); as != used_as.end()) as->second = &entry;
  }
  std::erase_if(unused.entries, [&](uint32_t i) {
    const Entry& entry = source.entries[i];
    for (const Entry* used : {used_at[StartOf(entry)], used_as[entry.internal_name]}) {
      if (used == nullptr || entry.tensor.pieces().empty() || !AreTied(entry, *used)) continue;
      unused.aliases.push_back(i);
      return true;
    }
    return false;
  });
}

}  // namespace

void ShareWithinParameters(const SourceIndex& source, const Target& target, Pairing& pairing) {
  const std::vector<TargetKey>& keys = target.keys;
  // If an LSTM has a projection, Paddle puts its flat names on the wrong parameters. So only the
  // nested names of a recurrent layer are trusted.
  std::vector<bool> is_nested(keys.size());
  for (const TargetKey& key : keys) {
    if (IsNestedRecurrentName(key.name)) is_nested[key.parameter] = true;
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    if (is_nested[keys[i].parameter] && !IsNestedRecurrentName(keys[i].name)) pairing[i] = {};
  }
  UnpairDoubleUses(target, source.table().entries.size(), pairing);

  std::vector<bool> is_untied(source.table().entries.size());
  std::pair<SourcePart, SourcePart> example;
  for (size_t i = 0; i < keys.size(); ++i) {
    SourcePart& shared = pairing[keys[i].parameter];
    const SourcePart own = pairing[i];
    if (!shared) shared = own;
    if (!own || (own.third == shared.third &&
                 (own.entry == shared.entry || AreTied(source.at(own), source.at(shared))))) {
      continue;
    }
    is_untied[own.entry] = true;
    if (!example.first) example = {shared, own};
  }
  if (example.first) RefuseUntied(source, is_untied, example);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!pairing[i]) pairing[i] = pairing[keys[i].parameter];
  }
}

Unused FindUnused(const Table& source, const Pairing& pairing) {
  constexpr uint8_t kAllThirds = 0b111;
  std::vector<uint8_t> used_thirds(source.entries.size());
  for (const SourcePart& part : pairing) {
    if (part) used_thirds[part.entry] |= part.third < 0 ? kAllThirds : 1 << part.third;
  }
  Unused unused;
  std::vector<bool> is_used(source.entries.size());
  for (uint32_t i = 0; i < source.entries.size(); ++i) {
    is_used[i] = used_thirds[i] == kAllThirds;
    if (!is_used[i] && !IsBatchCounter(source.entries[i].name)) unused.entries.push_back(i);
  }
  if (!unused.entries.empty()) SeparateAliases(source, is_used, unused);
  return unused;
}

}  // namespace pdconv::like
