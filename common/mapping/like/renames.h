// Compares names that differ, and writes the recipe that would make them agree.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/tensor/table.h"

namespace pdconv::like {

using Words = std::set<std::string>;

// The runs of letters in lower case, also cut where a capital starts: "attn.toQ" has three.
Words WordsOf(std::string_view name);
// How many of `left` are in `right`, whole or abbreviated, as "q" is in "query".
size_t CountAlike(const Words& left, const Words& right);

struct Rename {
  std::string from;
  std::string to;
  // What follows both, in a recipe's notation: "*" for prefixes, "" for whole names.
  std::string_view rest;
};

// Lines of a recipe, each after a newline, in which one rename serves all the layers that differ
// only in their numbers, if it reaches no other name in `source`. `recipe` is the built-in that
// ran, if any, which they go on using.
std::string SuggestRecipe(const std::vector<Rename>& renames, const Table& source,
                          std::string_view recipe);

}  // namespace pdconv::like
