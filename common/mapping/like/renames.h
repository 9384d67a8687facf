// Compares names that differ, and writes the recipe that would make them agree.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/tensor/table.h"

namespace pdconv::like {

using Words = std::set<std::string>;

// Returns the runs of letters in `name`, in lower case. A capital after a small letter starts a new
// word, so "attn.toQ" has three.
Words WordsOf(std::string_view name);
// Counts the words of `left` that are in `right`. An abbreviation counts too, as "q" does for
// "query".
size_t CountAlike(const Words& left, const Words& right);

struct Rename {
  std::string from;
  std::string to;
  // This is what follows both names, in a recipe's notation: "*" if they are prefixes, or "" if
  // they are whole names.
  std::string_view rest;
};

// Returns a recipe that makes these renames, with a newline before each line. Renames that differ
// only in their numbers become one line, if its pattern matches no other name in `source`. `recipe`
// names the built-in recipe that ran, or is "". The result uses that recipe first, since the
// renames start from the names that it gave.
std::string SuggestRecipe(const std::vector<Rename>& renames, const Table& source,
                          std::string_view recipe);

}  // namespace pdconv::like
