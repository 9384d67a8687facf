#include "common/mapping/like/like.h"

#include <algorithm>
#include <array>
#include <format>
#include <optional>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/mapping/edit/edits.h"
#include "common/mapping/edit/names.h"
#include "common/mapping/edit/pattern.h"

#include "common/mapping/like/by_order.h"
#include "common/mapping/like/mismatch.h"
#include "common/mapping/like/ties.h"

namespace pdconv::like {
namespace {

std::vector<bool> OptionalKeys(const Target& target, const std::vector<std::string>& patterns) {
  std::vector<bool> optional(target.keys.size());
  for (const std::string& text : patterns) {
    const Pattern pattern =
        WithContext([] { return "--allow-missing"; }, [&] { return Pattern(text); });
    Names unmatched;
    for (size_t i = 0; i < optional.size(); ++i) {
      if (pattern.Matches(target.keys[i].name)) {
        optional[i] = true;
      } else {
        unmatched.emplace_back(target.keys[i].name);
      }
    }
    if (unmatched.size() < optional.size()) continue;
    Refuse("--allow-missing: {} matches no key of {}{}", Quote(text), Quote(target.path),
           NearestNamesHint(text, unmatched));
  }
  return optional;
}

// Returns a text such as "3 keys: 'a.*.b' (2 tensors), 'c'", which is cut short after a few groups.
std::string Summarize(const Names& names, std::string_view noun) {
  constexpr size_t kMaxGroups = 8;
  std::string text = Count(names.size(), noun);
  size_t count = 0;
  for (const NameGroup& group : GroupNames(names)) {
    if (++count > kMaxGroups) return text + ", ...";
    text += (count == 1 ? ": " : ", ") + DescribeGroup(group);
  }
  return text;
}

// Pairs the keys with entries, and refuses a table that does not fit. It changes nothing in `table`
// but its notes.
std::pair<Pairing, std::vector<Fit>> Decide(Table& table, const Target& target,
                                            const LikeOptions& options, std::string_view recipe) {
  const SourceIndex source(table);
  const std::vector<bool> optional = OptionalKeys(target, options.allow_missing);
  Comparison comparison{source, target};
  if (!options.by_order) comparison.prefixes = FindPrefixes(source, target, optional);
  comparison.pairing = options.by_order ? PairByOrder(source, target, optional, recipe)
                                        : PairByName(source, target, comparison.prefixes);
  ShareWithinParameters(source, target, comparison.pairing);
  comparison.fits = FitShapes(source, target, comparison.pairing, options.by_order);
  Unused unused = FindUnused(table, comparison.pairing);
  comparison.unused = std::move(unused.entries);
  Names left_out;
  for (uint32_t i = 0; i < target.keys.size(); ++i) {
    if (comparison.pairing[i]) continue;
    if (optional[i]) {
      left_out.emplace_back(target.keys[i].name);
    } else {
      comparison.missing.push_back(i);
    }
  }
  std::string fault = DescribeMismatch(comparison, recipe);
  if (fault.empty()) fault = DescribeUndecidedFits(comparison);
  if (!fault.empty()) Refuse("{}", fault);

  std::vector<std::string>& notes = table.notes;
  if (const std::string prefixes = comparison.prefixes.Describe(); !prefixes.empty()) {
    notes.push_back("paired by name" + prefixes);
  }
  if (!left_out.empty()) {
    notes.push_back("the output lacks, as --allow-missing permits, " + Summarize(left_out, "key"));
  }
  Names aliases;
  for (const uint32_t i : unused.aliases) aliases.emplace_back(table.entries[i].name);
  if (!aliases.empty()) {
    notes.push_back("the target has no second name for " + Summarize(aliases, "tied tensor"));
  }
  notes.append_range(comparison.fits.notes);
  return {std::move(comparison.pairing), std::move(comparison.fits.of_key)};
}

// Edits each entry to fit its key. The history shows each kind of edit as one step, such as "--like
// transpose".
class KeyFiller {
 public:
  explicit KeyFiller(Table& table) : table_(table) {}

  void Fill(Entry& entry, const TargetKey& key, int third, Fit fit) {
    if (third >= 0) {
      const int axis = entry.decision == Decision::kTransposed ? 1 : 0;
      entry.tensor = SplitTensor(entry.tensor, {-1, -1, -1}, {.axis = axis})[third];
      Record(entry, kSplit);
    }
    if (fit == Fit::kTransposed) {
      TransposeEntry(entry);
      Record(entry, kTranspose);
    } else if (fit == Fit::kReshaped) {
      ReshapeEntry(entry, key.shape);
      Record(entry, kReshape);
    }
    if (IsUndecidedMatrix(entry)) {
      KeepEntry(entry);
      Record(entry, kKeep);
    }
    if (entry.tensor.dtype() != key.dtype) {
      CastEntry(entry, key.dtype);
      Record(entry, kCast);
      ++cast_count_;
    }
    if (entry.name != key.name) {
      entry.name = key.name;
      Record(entry, kRename);
    }
  }

  size_t cast_count() const { return cast_count_; }

 private:
  enum Edit { kSplit, kTranspose, kReshape, kKeep, kCast, kRename, kEditCount };
  static constexpr std::array<std::string_view, kEditCount> kWords = {
      "split", "transpose", "reshape", "keep", "cast", "rename"};

  void Record(Entry& entry, Edit edit) {
    if (!steps_[edit]) steps_[edit] = AddStep(table_, std::format("--like {}", kWords[edit]));
    RecordStep(entry, *steps_[edit]);
  }

  Table& table_;
  std::array<std::optional<uint32_t>, kEditCount> steps_;
  size_t cast_count_ = 0;
};

}  // namespace

PairCounts CountPairs(const Table& table, const Target& target) {
  const SourceIndex source(table);
  const auto count_under = [&](const Prefixes& prefixes) -> size_t {
    return std::ranges::count_if(PairByName(source, target, prefixes),
                                 [](SourcePart part) { return static_cast<bool>(part); });
  };
  return {count_under(FindPrefixes(source, target, std::vector<bool>(target.keys.size()))),
          count_under({})};
}

std::vector<Origin> FitToTarget(Table& table, const Target& target, const LikeOptions& options,
                                std::string_view recipe, const Inputs& inputs) {
  inputs.CheckCancelled();
  const auto [pairing, fits] = Decide(table, target, options, recipe);
  std::vector<uint32_t> uses_left(table.entries.size());
  for (const SourcePart& part : pairing) {
    if (part) ++uses_left[part.entry];
  }
  KeyFiller filler(table);
  std::vector<Entry> entries;
  std::vector<Origin> origins;
  entries.reserve(pairing.size());
  origins.reserve(pairing.size());
  for (size_t i = 0; i < pairing.size(); ++i) {
    inputs.CheckCancelled();
    if (!pairing[i]) continue;
    Entry& source = table.entries[pairing[i].entry];
    const Origin& origin = origins.emplace_back(Origin{source.name, pairing[i].third});
    Entry& entry = --uses_left[pairing[i].entry] == 0 ? entries.emplace_back(std::move(source))
                                                      : entries.emplace_back(source);
    WithContext([&] { return "tensor " + Quote(origin.name); },
                [&] { filler.Fill(entry, target.keys[i], origin.third, fits[i]); });
  }
  table.entries = std::move(entries);
  if (filler.cast_count() != 0) {
    table.notes.push_back("cast " + Count(filler.cast_count(), "tensor") +
                          " to the target's dtype");
  }
  return origins;
}

}  // namespace pdconv::like
