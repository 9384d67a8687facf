#include "common/mapping/like/renames.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <format>
#include <map>
#include <optional>

#include "common/base/text.h"
#include "common/mapping/edit/names.h"
#include "common/mapping/edit/pattern.h"

namespace pdconv::like {
namespace {

constexpr size_t kMaxLines = 2 * kMaxListed;

bool AreAlike(std::string_view left, std::string_view right) {
  if (left.size() > right.size()) std::swap(left, right);
  const bool abbreviates =
      left.size() >= 3 || left == "q" || left == "k" || left == "v" || left == "o";
  return left == right || (abbreviates && right.starts_with(left));
}

// A name that is cut into its numbers and the texts around them. There is one more text than there
// are numbers.
struct NumberedName {
  explicit NumberedName(std::string_view name) {
    texts.emplace_back();
    while (!name.empty()) {
      const size_t digits = std::min(name.find_first_not_of("0123456789"), name.size());
      const bool is_plain = digits == 1 || (digits > 1 && digits < 10 && name[0] != '0');
      const std::string piece(name.substr(0, std::max<size_t>(digits, 1)));
      name.remove_prefix(piece.size());
      if (is_plain && numbers.size() + 1 < kMaxCaptures) {
        numbers.push_back(std::stoi(piece));
        texts.emplace_back();
      } else {
        texts.back() += piece;
      }
    }
  }

  std::vector<std::string> texts;
  std::vector<int> numbers;
};

// A set of renames that differ only in their numbers.
struct RenameGroup {
  std::vector<const Rename*> members;
  std::vector<std::vector<int>> from;
  std::vector<std::vector<int>> to;

  static bool Varies(const std::vector<std::vector<int>>& numbers, size_t place) {
    return std::ranges::any_of(numbers, [&](auto& row) { return row[place] != numbers[0][place]; });
  }

  // Returns the template that gives the new name's number at `place`: a constant, or one of the old
  // name's numbers plus a constant. Returns nothing if no such template fits every member.
  std::optional<std::string> NewNumber(size_t place) const {
    if (!Varies(to, place)) return std::to_string(to[0][place]);
    for (size_t old = 0; old < from[0].size(); ++old) {
      const int shift = to[0][place] - from[0][old];
      size_t row = 0;
      while (row < to.size() && to[row][place] - from[row][old] == shift) ++row;
      if (row < to.size()) continue;
      if (shift == 0) return std::format("{{n{}}}", old + 1);
      return std::format("{{n{} {} {}}}", old + 1, shift > 0 ? '+' : '-', std::abs(shift));
    }
    return std::nullopt;
  }

  std::optional<Rename> AsOne() const {
    const NumberedName old_name(members[0]->from);
    const NumberedName new_name(members[0]->to);
    Rename one{Pattern::Exactly(old_name.texts[0]), Pattern::Exactly(new_name.texts[0]),
               members[0]->rest};
    for (size_t i = 0; i < old_name.numbers.size(); ++i) {
      one.from += Varies(from, i) ? std::format("{{n{}#}}", i + 1) : std::to_string(from[0][i]);
      one.from += Pattern::Exactly(old_name.texts[i + 1]);
    }
    for (size_t i = 0; i < new_name.numbers.size(); ++i) {
      const std::optional<std::string> number = NewNumber(i);
      if (!number) return std::nullopt;
      one.to += *number + Pattern::Exactly(new_name.texts[i + 1]);
    }
    return one;
  }
};

std::vector<RenameGroup> GroupRenames(const std::vector<Rename>& renames) {
  std::vector<RenameGroup> groups;
  std::map<std::pair<std::vector<std::string>, std::vector<std::string>>, size_t> index;
  for (const Rename& rename : renames) {
    NumberedName from(rename.from);
    NumberedName to(rename.to);
    const auto [found, is_new] = index.try_emplace({from.texts, to.texts}, groups.size());
    RenameGroup& group = is_new ? groups.emplace_back() : groups[found->second];
    group.members.push_back(&rename);
    group.from.push_back(std::move(from.numbers));
    group.to.push_back(std::move(to.numbers));
  }
  return groups;
}

// Whether `one` matches only names that a member of `group` renames.
bool StaysWithin(const Rename& one, const RenameGroup& group, const Table& source) {
  std::set<std::string_view> own;
  for (const Rename* member : group.members) own.insert(member->from);
  const Pattern pattern(one.from + std::string(one.rest));
  return std::ranges::all_of(source.entries, [&](const Entry& entry) {
    if (!pattern.Matches(entry.name)) return true;
    const auto after = own.upper_bound(entry.name);
    return after != own.begin() && entry.name.starts_with(*std::prev(after));
  });
}

std::string YamlText(const std::string& text, std::string_view rest) {
  return std::format("'{}{}'", boost::replace_all_copy(Escape(text), "'", "''"), rest);
}

}  // namespace

Words WordsOf(std::string_view name) {
  Words words;
  std::string word;
  unsigned char previous = 0;
  for (const unsigned char c : name) {
    const bool is_letter = std::isalpha(c) != 0 || c >= 0x80;
    if (!is_letter || (std::isupper(c) != 0 && std::islower(previous) != 0)) {
      words.insert(std::exchange(word, {}));
    }
    if (is_letter) word += static_cast<char>(std::tolower(c));
    previous = c;
  }
  words.insert(word);
  words.erase("");
  return words;
}

size_t CountAlike(const Words& left, const Words& right) {
  return std::ranges::count_if(left, [&](const std::string& word) {
    return std::ranges::any_of(right, [&](const auto& other) { return AreAlike(word, other); });
  });
}

std::string SuggestRecipe(const std::vector<Rename>& renames, const Table& source,
                          std::string_view recipe) {
  std::vector<Rename> lines;
  for (const RenameGroup& group : GroupRenames(renames)) {
    const std::optional<Rename> one = lines.size() < kMaxLines ? group.AsOne() : std::nullopt;
    if (one && StaysWithin(*one, group, source)) {
      lines.push_back(*one);
      continue;
    }
    for (const Rename* member : group.members) {
      lines.push_back({Pattern::Exactly(member->from), Pattern::Exactly(member->to), member->rest});
    }
  }
  std::string text = "\nsteps:";
  if (!recipe.empty()) text += std::format("\n  - use: {}", recipe);
  text += "\n  - rename:";
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i == kMaxLines) return text + std::format("\n      # and {} more", lines.size() - i);
    const auto& [from, to, rest] = lines[i];
    text += std::format("\n      {}: {}", YamlText(from, rest), YamlText(to, rest));
  }
  return text;
}

}  // namespace pdconv::like
