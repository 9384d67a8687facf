// Helpers that make a message about many tensors short, by grouping their names.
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

// A set of names that differ only in their numbers, such as those of one weight in 48 layers.
struct NameGroup {
  // This matches every member, as "layers.*.fc1.weight" does. For a group of one, it matches only
  // that name.
  std::string pattern;
  // This is `pattern` with {#} in place of each *, so that it matches only digits there.
  std::string digits_pattern;
  // These are indices into the names that were grouped, in ascending order.
  std::vector<size_t> members;
};

// Returns the groups in the order in which their first members appear.
std::vector<NameGroup> GroupNames(const Names& names);

// Returns a text such as "'layers.*.fc1.weight' (48 tensors)".
std::string DescribeGroup(const NameGroup& group);

// Returns an indented line for each group. A line starts with a newline, and ends with what
// `suffix` returns for its group.
using GroupSuffix = std::function<std::string(const NameGroup&)>;
std::string ListGroups(const std::vector<NameGroup>& groups, const GroupSuffix& suffix);
// Groups `names` and lists the groups, without suffixes.
std::string ListNames(const Names& names);

// Returns flags to paste, such as "--drop 'a.*.b' --drop 'c'". They match the names at whose index
// `is_chosen` is true, and none of the others. After kMaxListed flags, the rest are left out.
std::string SuggestFlags(std::string_view flag, const Names& names,
                         const std::function<bool(size_t)>& is_chosen);

// Returns "; the nearest names are 'a', 'b'", or "" if there are no names. `wanted` is a name or a
// pattern. This reads every name, so call it only for a message that will be shown.
std::string NearestNamesHint(std::string_view wanted, const Names& names);

}  // namespace pdconv
