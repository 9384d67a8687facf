#include "common/mapping/like/mismatch.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/mapping/edit/names.h"
#include "common/mapping/like/likely_pairs.h"

namespace pdconv::like {
namespace {

using Indices = std::vector<uint32_t>;

// Returns a heading, followed by a line for each group of the chosen names. Each line ends with
// what `describe` returns for the index of the group's first member.
template <typename Item, typename Describe>
std::string Section(std::string_view heading, const std::vector<Item>& items, const Indices& chosen,
                    const Describe& describe) {
  if (chosen.empty()) return "";
  Names names;
  for (const uint32_t i : chosen) names.emplace_back(items[i].name);
  return std::format("\n{}:", heading) + ListGroups(GroupNames(names), [&](const NameGroup& group) {
           const std::string first = describe(chosen[group.members[0]]);
           const bool varies = std::ranges::any_of(
               group.members, [&](size_t i) { return describe(chosen[i]) != first; });
           return std::format(" {}{}", first, varies ? " and other shapes" : "");
         });
}

template <typename Item>
std::string FlagsFor(std::string_view flag, const std::vector<Item>& items, const Indices& chosen) {
  if (chosen.empty()) return "";
  std::vector<bool> is_chosen(items.size());
  for (const uint32_t i : chosen) is_chosen[i] = true;
  return "\n  " +
         SuggestFlags(flag, NamesOf(items), [&](size_t i) -> bool { return is_chosen[i]; });
}

Indices KeysWith(const Comparison& comparison, Fit fit) {
  Indices keys;
  for (uint32_t i = 0; i < comparison.pairing.size(); ++i) {
    if (comparison.fits.of_key[i] == fit) keys.push_back(i);
  }
  return keys;
}

Indices EntriesOf(const Comparison& comparison, const Indices& keys) {
  Indices entries;
  for (const uint32_t key : keys) entries.push_back(comparison.pairing[key].entry);
  std::ranges::sort(entries);
  entries.erase(std::ranges::unique(entries).begin(), entries.end());
  return entries;
}

std::string DescribeShapes(const Comparison& comparison, uint32_t index) {
  const TargetKey& key = comparison.target.keys[index];
  const Shape shape = comparison.source.ShapeOf(comparison.pairing[index]);
  const bool was_transposed =
      comparison.source.at(comparison.pairing[index]).decision == Decision::kTransposed;
  std::string_view hint;
  if (key.name.ends_with("_g") && key.paddle_class == PaddleClass::kLinear) {
    hint = "; a Linear's weight_norm needs dim=1 in Paddle for dim=0 in PyTorch";
  } else if (was_transposed && ElementCount(shape) == ElementCount(key.shape)) {
    hint = "; a flag or the recipe transposed it";
  } else if (shape.size() == 2 && key.shape == Shape{shape[1], shape[0]}) {
    hint = "; if it is meant to be transposed, use --transpose";
  } else if (ElementCount(shape) == ElementCount(key.shape)) {
    hint = "; reshape or permute it in a recipe";
  }
  return std::format("is {} in the source and {} in the target{}", FormatShape(shape),
                     FormatShape(key.shape), hint);
}

std::string Remedies(const Comparison& comparison, const Indices& misshapen,
                     std::string_view recipe) {
  LikelyPairs likely = FindLikelyPairs(comparison);
  std::string text;
  if (!likely.renames.empty()) {
    text = std::format(
        "\nby shape and name, these are likely partners; check them against the models' code, "
        "then {}:{}",
        recipe.empty() ? "add them to your recipe, or give them with --recipe FILE"
                       : "give them with --recipe FILE",
        SuggestRecipe(likely.renames, comparison.source.table(), recipe));
  }
  for (const uint32_t key : misshapen) {
    const SourcePart part = comparison.pairing[key];
    if (ElementCount(comparison.source.ShapeOf(part)) ==
        ElementCount(comparison.target.keys[key].shape)) {
      continue;
    }
    likely.missing.push_back(key);
    likely.unused.push_back(part.entry);
  }
  if (!likely.unused.empty()) {
    text += "\nto leave out the tensors that the model does not need, add:" +
            FlagsFor("--drop", comparison.source.table().entries, likely.unused);
  }
  if (!likely.missing.empty()) {
    text += "\nto let keys keep the values that the model starts with, add:" +
            FlagsFor("--allow-missing", comparison.target.keys, likely.missing);
  }
  if (2 * comparison.missing.size() > comparison.target.keys.size() && !comparison.unused.empty()) {
    text += "\nif the names all differ but the layers are in the same order, try --by-order";
  }
  return text;
}

std::string ReasonFor(Fit fit, const Comparison& comparison) {
  if (fit == Fit::kUnknownClass) {
    return "these are square, and the target does not name Paddle's Linear or Embedding as their "
           "class";
  }
  if (fit == Fit::kMixedLayouts) {
    return std::format(
        "these are square, and {} shows that this model has layers that need no transpose, such "
        "as paddle.compat.nn.Linear or Conv1D in transformers",
        Quote(comparison.fits.counterexample->name));
  }
  if (fit == Fit::kConflictingClasses)
    return "these are square, and serve a Linear and another class";
  return "these Linear weights fit only untransposed, as they would if two layers were swapped";
}

}  // namespace

std::string DescribeMismatch(const Comparison& comparison, std::string_view recipe) {
  const Indices misshapen = KeysWith(comparison, Fit::kMisshapen);
  if (comparison.unused.empty() && comparison.missing.empty() && misshapen.empty()) return "";
  const std::vector<Entry>& entries = comparison.source.table().entries;
  const std::vector<TargetKey>& keys = comparison.target.keys;
  const std::string prefixes = comparison.prefixes.Describe();
  return std::format("it does not fit {}{}{}{}{}{}{}", Quote(comparison.target.path),
                     prefixes.empty() ? "" : " when paired by name", prefixes,
                     Section("only in the source", entries, comparison.unused,
                             [&](size_t i) { return FormatShape(entries[i].tensor.shape()); }),
                     Section("only in the target", keys, comparison.missing,
                             [&](size_t i) { return FormatShape(keys[i].shape); }),
                     Section("shapes that disagree", keys, misshapen,
                             [&](uint32_t i) { return DescribeShapes(comparison, i); }),
                     Remedies(comparison, misshapen, recipe));
}

std::string DescribeUndecidedFits(const Comparison& comparison) {
  const std::vector<Entry>& entries = comparison.source.table().entries;
  std::string text;
  for (const Fit fit : {Fit::kUnknownClass, Fit::kMixedLayouts, Fit::kConflictingClasses,
                        Fit::kUntransposedByOrder}) {
    const Indices open = EntriesOf(comparison, KeysWith(comparison, fit));
    if (open.empty()) continue;
    text += Section(ReasonFor(fit, comparison), entries, open,
                    [&](size_t i) { return FormatShape(entries[i].tensor.shape()); });
    text += "\nfor those that both models use the same way round, add:" +
            FlagsFor("--keep", entries, open);
    if (fit == Fit::kUntransposedByOrder) continue;
    text += "\nfor those that PyTorch holds as [out, in] and Paddle as [in, out], add:" +
            FlagsFor("--transpose", entries, open);
  }
  if (text.empty()) return "";
  return std::format("{} leaves some matrices undecided; look them up in the models' code{}",
                     Quote(comparison.target.path), text);
}

}  // namespace pdconv::like
