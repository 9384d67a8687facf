// Keeps messages about many tensors short.
#pragma once

#include <cstddef>
#include <functional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

namespace pdconv {

using Names = std::vector<std::string_view>;

// Returns views of the names of `items`, which are a table's entries or a target's keys.
template <typename Item>
Names NamesOf(const std::vector<Item>& items) {
  return items | std::views::transform(&Item::name) | std::ranges::to<Names>();
}

// No list in a message has more lines than this.
inline constexpr size_t kMaxListed = 60;

// Names that differ only in their numbers, as one weight does over 48 layers.
struct NameGroup {
  // Matches every member: "layers.*.fc1.weight". For a lone name, that name alone.
  std::string pattern;
  // The same with {#} for each *.
  std::string digits_pattern;
  // Indices into the grouped names, in order.
  std::vector<size_t> members;
};

// In order of first appearance.
std::vector<NameGroup> GroupNames(const Names& names);

// "'layers.*.fc1.weight' (48 tensors)".
std::string DescribeGroup(const NameGroup& group);

// One indented line for each group, each after a newline, and ending in the group's suffix.
using GroupSuffix = std::function<std::string(const NameGroup&)>;
std::string ListGroups(const std::vector<NameGroup>& groups, const GroupSuffix& suffix);
// The same for the groups of `names`, without suffixes.
std::string ListNames(const Names& names);

// Returns flags to paste, such as "--drop 'a.*.b' --drop 'c'". They match the names at whose index
// `is_chosen` is true, and none of the others. After kMaxListed flags, the rest are left out.
std::string SuggestFlags(std::string_view flag, const Names& names,
                         const std::function<bool(size_t)>& is_chosen);

// "; the nearest names are 'a', 'b'", or "" if there are no names. `wanted` is a name or a pattern.
// Takes time in proportion to the size of `names`, so call it only for what a message will show.
std::string NearestNamesHint(std::string_view wanted, const Names& names);

}  // namespace pdconv
