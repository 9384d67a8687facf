#include "common/mapping/like/mismatch.h"

#include <algorithm>
#include <format>

#include "common/base/text.h"
#include "common/mapping/edit/names.h"
#include "common/mapping/like/partners.h"

namespace pdconv::like {
namespace {

using Indices = std::vector<uint32_t>;

// A heading, then a line for each group of names, which `describe` ends given one of its members.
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
  Names names;
  Names others;
  for (size_t i = 0; i < items.size(); ++i)
    (is_chosen[i] ? names : others).emplace_back(items[i].name);
  return "\n  " + SuggestFlags(flag, names, others);
}

Indices KeysWith(const Match& match, Fit fit) {
  Indices keys;
  for (uint32_t i = 0; i < match.pairing.size(); ++i) {
    if (match.fits.of_key[i] == fit) keys.push_back(i);
  }
  return keys;
}

Indices EntriesOf(const Match& match, const Indices& keys) {
  Indices entries;
  for (const uint32_t key : keys) entries.push_back(match.pairing[key].entry);
  std::ranges::sort(entries);
  entries.erase(std::ranges::unique(entries).begin(), entries.end());
  return entries;
}

std::string DescribeShapes(const Match& match, uint32_t index) {
  const Key& key = match.target.keys[index];
  const Shape shape = match.source.ShapeOf(match.pairing[index]);
  const bool was_transposed =
      match.source.at(match.pairing[index]).decision == Decision::kTransposed;
  std::string_view hint;
  if (key.name.ends_with("_g") && key.maker == Maker::kLinear) {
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

std::string Remedies(const Match& match, const Indices& misshapen, std::string_view recipe) {
  Partners partners = FindPartners(match);
  std::string text;
  if (!partners.renames.empty()) {
    text = std::format(
        "\nby shape and name, these are likely partners; check them against the models' code, "
        "then {}:{}",
        recipe.empty() ? "add them to your recipe, or give them with --recipe FILE"
                       : "give them with --recipe FILE",
        SuggestRecipe(partners.renames, match.source.table(), recipe));
  }
  for (const uint32_t key : misshapen) {
    const Supply supply = match.pairing[key];
    if (ElementCount(match.source.ShapeOf(supply)) == ElementCount(match.target.keys[key].shape)) {
      continue;
    }
    partners.missing.push_back(key);
    partners.unused.push_back(supply.entry);
  }
  if (!partners.unused.empty()) {
    text += "\nto leave out the tensors that the model does not need, add:" +
            FlagsFor("--drop", match.source.table().entries, partners.unused);
  }
  if (!partners.missing.empty()) {
    text += "\nto let keys keep the values that the model starts with, add:" +
            FlagsFor("--allow-missing", match.target.keys, partners.missing);
  }
  if (2 * match.missing.size() > match.target.keys.size() && !match.unused.empty()) {
    text += "\nif the names all differ but the layers are in the same order, try --by-order";
  }
  return text;
}

std::string ReasonFor(Fit fit, const Match& match) {
  if (fit == Fit::kUnknownClass) {
    return "these are square, and the target does not name Paddle's Linear or Embedding as their "
           "class";
  }
  if (fit == Fit::kMixedLayouts) {
    return std::format(
        "these are square, and {} shows that this model has layers that need no transpose, such "
        "as paddle.compat.nn.Linear or Conv1D in transformers",
        Quote(match.fits.counterexample->name));
  }
  if (fit == Fit::kConflictingClasses)
    return "these are square, and serve a Linear and another class";
  return "these Linear weights fit only untransposed, as they would if two layers were swapped";
}

}  // namespace

std::string DescribeMismatch(const Match& match, std::string_view recipe) {
  const Indices misshapen = KeysWith(match, Fit::kMisshapen);
  if (match.unused.empty() && match.missing.empty() && misshapen.empty()) return "";
  const std::vector<Entry>& entries = match.source.table().entries;
  const std::vector<Key>& keys = match.target.keys;
  const std::string prefixes = match.prefixes.Describe();
  return std::format("it does not fit {}{}{}{}{}{}{}", Quote(match.target.path),
                     prefixes.empty() ? "" : " when paired by name", prefixes,
                     Section("only in the source", entries, match.unused,
                             [&](size_t i) { return FormatShape(entries[i].tensor.shape()); }),
                     Section("only in the target", keys, match.missing,
                             [&](size_t i) { return FormatShape(keys[i].shape); }),
                     Section("shapes that disagree", keys, misshapen,
                             [&](uint32_t i) { return DescribeShapes(match, i); }),
                     Remedies(match, misshapen, recipe));
}

std::string DescribeUndecidedFits(const Match& match) {
  const std::vector<Entry>& entries = match.source.table().entries;
  std::string text;
  for (const Fit fit : {Fit::kUnknownClass, Fit::kMixedLayouts, Fit::kConflictingClasses,
                        Fit::kUntransposedByOrder}) {
    const Indices open = EntriesOf(match, KeysWith(match, fit));
    if (open.empty()) continue;
    text += Section(ReasonFor(fit, match), entries, open,
                    [&](size_t i) { return FormatShape(entries[i].tensor.shape()); });
    text += "\nfor those that both models use the same way round, add:" +
            FlagsFor("--keep", entries, open);
    if (fit == Fit::kUntransposedByOrder) continue;
    text += "\nfor those that PyTorch holds as [out, in] and Paddle as [in, out], add:" +
            FlagsFor("--transpose", entries, open);
  }
  if (text.empty()) return "";
  return std::format("{} leaves some matrices undecided; look them up in the models' code{}",
                     Quote(match.target.path), text);
}

}  // namespace pdconv::like
