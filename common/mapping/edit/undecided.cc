#include "common/mapping/edit/undecided.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <format>

#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/mapping/edit/edits.h"
#include "common/mapping/edit/names.h"

namespace pdconv {
namespace {

enum LikelyRole { kLikeLinear, kLikeTable, kLikeTransposed, kUnknownRole, kNeedsNoDecision };

constexpr std::array<std::string_view, kNeedsNoDecision> kRoleHeadings = {
    "by name or bias, these look like Linear weights, to transpose:",
    "by name, these look like Embeddings or other tables, to keep:",
    "by their bias, these look stored as [in, out] already, to keep:",
    "nothing shows what these are; look each up in the model's code:",
};

// If there are no more unknown matrices than this, they are listed one by one. A group could
// mislead, since "0.weight" and "1.weight" need not be the same kind of layer.
constexpr size_t kMaxUngrouped = 12;

using BiasLengths = boost::unordered_flat_map<std::string_view, int64_t>;

// If the last word of `name` is `leaf`, returns what precedes it: "encoder.fc." for
// "encoder.fc.weight" and "weight".
std::optional<std::string_view> OwnerOf(std::string_view name, std::string_view leaf) {
  if (!name.ends_with(leaf)) return std::nullopt;
  name.remove_suffix(leaf.size());
  return name.empty() || name.ends_with('.') ? std::optional(name) : std::nullopt;
}

// Returns the last word that is not a number: "fc" for "encoder.fc.3.".
re2::StringPiece LastWord(std::string_view name) {
  name = name.substr(0, name.find_last_not_of(".0123456789") + 1);
  name.remove_prefix(name.rfind('.') + 1);
  return {name.data(), name.size()};
}

LikelyRole GuessRole(const Entry& entry, const BiasLengths& biases) {
  static const RE2 kLinear(
      "(?i)proj|linear|dense|head|classifier|query|key|value|qkv|gate|^fc|_fc");
  static const RE2 kTable("(?i)emb|table|lookup|^w[tp]e$");
  const std::optional<std::string_view> owner = OwnerOf(entry.name, "weight");
  const auto bias = owner ? biases.find(*owner) : biases.end();
  if (bias != biases.end()) {
    if (bias->second == entry.tensor.shape()[0]) return kLikeLinear;
    return bias->second == entry.tensor.shape()[1] ? kLikeTransposed : kUnknownRole;
  }
  const re2::StringPiece word = LastWord(owner.value_or(entry.name));
  const bool like_linear = RE2::PartialMatch(word, kLinear);
  if (like_linear == RE2::PartialMatch(word, kTable)) return kUnknownRole;
  if (!like_linear) return kLikeTable;
  return owner ? kLikeLinear : kUnknownRole;
}

class UndecidedReport {
 public:
  explicit UndecidedReport(const Table& table) {
    BiasLengths biases;
    for (const Entry& entry : table.entries) {
      const std::optional<std::string_view> owner = OwnerOf(entry.name, "bias");
      if (owner && entry.tensor.rank() == 1) biases.emplace(*owner, entry.tensor.shape()[0]);
    }
    for (const Entry& entry : table.entries) {
      if (entry.tensor.rank() != 2) continue;
      matrix_names_.emplace_back(entry.name);
      matrices_.push_back(
          {&entry, IsUndecidedMatrix(entry) ? GuessRole(entry, biases) : kNeedsNoDecision});
    }
    if (!Select({kLikeTransposed}).empty()) DistrustSquares();
  }

  std::string Text() const {
    const size_t count = matrices_.size() - Select({kNeedsNoDecision}).size();
    std::string text = std::format(
        "{} undecided: Paddle needs a Linear weight transposed and an Embedding kept as it is, "
        "and loads a square matrix either way without a word",
        count == 1 ? "1 matrix is" : std::format("{} matrices are", count));
    for (const LikelyRole role : {kLikeLinear, kLikeTable, kLikeTransposed}) {
      text += Section(role);
    }
    const std::string transposes = Flags("--transpose", {kLikeLinear});
    const std::string keeps = Flags("--keep", {kLikeTable, kLikeTransposed});
    if (!transposes.empty() || !keeps.empty()) {
      text += std::format("\ncheck that against the model's code, then add:\n  {}{}{}", transposes,
                          transposes.empty() || keeps.empty() ? "" : " ", keeps);
    }
    return text + Section(kUnknownRole);
  }

 private:
  struct Matrix {
    const Entry* entry;
    LikelyRole role;
  };

  // If a model stores some weights as [in, out], then a square one could be either way round.
  void DistrustSquares() {
    for (auto& [entry, role] : matrices_) {
      const Shape& shape = entry->tensor.shape();
      if (role == kLikeLinear && shape[0] == shape[1]) role = kUnknownRole;
    }
  }

  std::vector<const Entry*> Select(std::initializer_list<LikelyRole> wanted) const {
    std::vector<const Entry*> entries;
    for (const auto& [entry, role] : matrices_) {
      if (std::ranges::contains(wanted, role)) entries.push_back(entry);
    }
    return entries;
  }

  // `chosen` must be in the table's order.
  std::string FlagsFor(std::string_view flag, const std::vector<const Entry*>& chosen) const {
    return SuggestFlags(flag, matrix_names_, [&](size_t i) {
      return std::ranges::binary_search(chosen, matrices_[i].entry);
    });
  }

  std::string Flags(std::string_view flag, std::initializer_list<LikelyRole> wanted) const {
    return FlagsFor(flag, Select(wanted));
  }

  static std::vector<NameGroup> Groups(const std::vector<const Entry*>& entries, bool separately) {
    Names names;
    names.reserve(entries.size());
    for (const Entry* entry : entries) names.emplace_back(entry->name);
    if (!separately) return GroupNames(names);
    std::vector<NameGroup> groups;
    groups.reserve(names.size());
    for (size_t i = 0; i < names.size(); ++i) groups.push_back({std::string(names[i]), "", {i}});
    return groups;
  }

  std::string Section(LikelyRole role) const {
    const std::vector<const Entry*> entries = Select({role});
    if (entries.empty()) return "";
    const bool unknown = role == kUnknownRole;
    const auto suffix = [&](const NameGroup& group) {
      std::vector<const Entry*> members;
      members.reserve(group.members.size());
      for (const size_t member : group.members) members.push_back(entries[member]);
      const Shape& shape = members[0]->tensor.shape();
      const bool one_shape = std::ranges::all_of(
          members, [&](const Entry* member) { return member->tensor.shape() == shape; });
      std::string text =
          std::format(" {}{}", FormatShape(shape), one_shape ? "" : " and other shapes");
      if (unknown) {
        text += std::format(": add {} if a Linear, else {}", FlagsFor("--transpose", members),
                            FlagsFor("--keep", members));
      }
      return text;
    };
    return std::format(
        "\n{}{}", kRoleHeadings[role],
        ListGroups(Groups(entries, unknown && entries.size() <= kMaxUngrouped), suffix));
  }

  std::vector<Matrix> matrices_;
  Names matrix_names_;
};

}  // namespace

std::string DescribeUndecided(const Table& table) { return UndecidedReport(table).Text(); }

}  // namespace pdconv
