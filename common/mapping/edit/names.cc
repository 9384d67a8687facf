#include "common/mapping/edit/names.h"

#include <algorithm>
#include <bitset>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cctype>
#include <format>

#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/mapping/edit/pattern.h"

namespace pdconv {
namespace {

constexpr size_t kMaxListBytes = 16 * kKiB;

// With kAlone, digits count as a number only if no letter touches them, as in "layers.1.fc". With
// kAnywhere, the 1 of "fc1" counts too.
enum class Numbers { kAlone, kAnywhere };

// Fills `parts` with the name's texts and numbers in turn. The first and the last part are texts,
// which may be empty.
void SplitAtNumbers(std::string_view name, Numbers numbers, Names& parts) {
  const auto is_digit = [&](size_t i) { return name[i] >= '0' && name[i] <= '9'; };
  const auto is_letter = [&](size_t i) {
    return i < name.size() && std::isalpha(static_cast<unsigned char>(name[i])) != 0;
  };
  parts.clear();
  size_t text_start = 0;
  for (size_t start = 0; start < name.size() && parts.size() < 2 * kMaxCaptures; ++start) {
    if (!is_digit(start)) continue;
    size_t end = start;
    while (end < name.size() && is_digit(end)) ++end;
    if (numbers == Numbers::kAnywhere || (!is_letter(start - 1) && !is_letter(end))) {
      parts.push_back(name.substr(text_start, start - text_start));
      parts.push_back(name.substr(start, end - start));
      text_start = end;
    }
    start = end;
  }
  parts.push_back(name.substr(text_start));
}

std::string WithoutNumbers(const Names& parts) {
  std::string key;
  for (size_t i = 0; i < parts.size(); i += 2) key.append(parts[i]).push_back('\0');
  return key;
}

// Sets the group's two patterns. A number becomes a wildcard only if it varies among the members.
void SetPatterns(NameGroup& group, const Names& names, Numbers numbers) {
  Names first;
  Names parts;
  SplitAtNumbers(names[group.members[0]], numbers, first);
  std::vector<bool> varies(first.size());
  for (const size_t member : group.members) {
    SplitAtNumbers(names[member], numbers, parts);
    for (size_t i = 1; i < std::min(first.size(), parts.size()); i += 2) {
      if (parts[i] != first[i]) varies[i] = true;
    }
  }
  for (size_t i = 0; i < first.size(); ++i) {
    const std::string literal = Pattern::Exactly(first[i]);
    group.pattern += varies[i] ? "*" : literal;
    group.digits_pattern += varies[i] ? "{#}" : literal;
  }
}

std::vector<NameGroup> GroupBy(const Names& names, Numbers numbers) {
  std::vector<NameGroup> groups;
  boost::unordered_flat_map<std::string, size_t> index;
  Names parts;
  for (size_t i = 0; i < names.size(); ++i) {
    SplitAtNumbers(names[i], numbers, parts);
    const auto [found, is_new] = index.try_emplace(WithoutNumbers(parts), groups.size());
    if (is_new) groups.emplace_back();
    groups[found->second].members.push_back(i);
  }
  for (NameGroup& group : groups) SetPatterns(group, names, numbers);
  return groups;
}

bool MatchesNone(std::string_view text, const Names& names) {
  const Pattern pattern(text);
  Captures captures;
  return std::ranges::none_of(
      names, [&](std::string_view name) { return pattern.Matches(name, captures); });
}

// Returns the set of pairs of neighbouring characters in a name, each hashed to one bit.
std::bitset<1024> LetterPairs(std::string_view name) {
  std::bitset<1024> pairs;
  size_t previous = 0;
  for (const unsigned char c : name) {
    const size_t next = c == '*' || c == '{' || c == '}' ? 0 : std::tolower(c);
    if (previous != 0 && next != 0) pairs.set((previous * 37 + next) % pairs.size());
    previous = next;
  }
  return pairs;
}

}  // namespace

std::vector<NameGroup> GroupNames(const Names& names) {
  std::vector<NameGroup> groups = GroupBy(names, Numbers::kAlone);
  if (groups.size() <= kMaxListed) return groups;
  groups = {};
  return GroupBy(names, Numbers::kAnywhere);
}

std::string DescribeGroup(const NameGroup& group) {
  if (group.members.size() == 1) return Quote(group.pattern);
  return std::format("{} ({})", Quote(group.pattern), Count(group.members.size(), "tensor"));
}

std::string ListGroups(const std::vector<NameGroup>& groups, const GroupSuffix& suffix) {
  std::string list;
  size_t unlisted = 0;
  for (size_t line = 0; line < groups.size(); ++line) {
    if (line >= kMaxListed || list.size() > kMaxListBytes) {
      unlisted += groups[line].members.size();
    } else {
      list += "\n  " + DescribeGroup(groups[line]) + suffix(groups[line]);
    }
  }
  return unlisted == 0 ? list : list + std::format("\n  and {} more", unlisted);
}

std::string ListNames(const Names& names) {
  return ListGroups(GroupNames(names), [](const NameGroup&) { return ""; });
}

std::string SuggestFlags(std::string_view flag, const Names& names,
                         const std::function<bool(size_t)>& is_chosen) {
  Names chosen;
  Names others;
  for (size_t i = 0; i < names.size(); ++i) (is_chosen(i) ? chosen : others).push_back(names[i]);

  std::string flags;
  size_t count = 0;
  const auto add = [&](std::string_view pattern) {
    flags += std::format("{}{} {}", flags.empty() ? "" : " ", flag, ShellWord(pattern));
    return ++count < kMaxListed && flags.size() < kMaxListBytes;
  };
  const auto add_group = [&](const NameGroup& group) {
    if (MatchesNone(group.pattern, others)) return add(group.pattern);
    if (MatchesNone(group.digits_pattern, others)) return add(group.digits_pattern);
    return std::ranges::all_of(group.members,
                               [&](size_t i) { return add(Pattern::Exactly(chosen[i])); });
  };
  for (const NameGroup& group : GroupNames(chosen)) {
    if (!add_group(group)) break;
  }
  return flags;
}

std::string NearestNamesHint(std::string_view wanted, const Names& names) {
  constexpr size_t kNamesShown = 3;
  // The names that share the most pairs of characters with `wanted` rank first. Among those, the
  // ones closest to it in length do.
  using Ranked = std::pair<int64_t, std::string_view>;
  const auto wanted_pairs = LetterPairs(wanted);
  std::vector<Ranked> best;
  for (const std::string_view name : names) {
    const int64_t distance = std::abs(std::ssize(name) - std::ssize(wanted)) -
                             32 * static_cast<int64_t>((LetterPairs(name) & wanted_pairs).count());
    best.emplace(std::ranges::upper_bound(best, distance, {}, &Ranked::first), distance, name);
    if (best.size() > kNamesShown) best.pop_back();
  }
  std::string hint;
  for (const auto& [distance, name] : best) {
    hint += (hint.empty() ? "; the nearest names are " : ", ") + Quote(name);
  }
  return hint;
}

}  // namespace pdconv
