// Tests of name patterns, and of the messages that group names.
#include "common/mapping/edit/names.h"

#include <gtest/gtest.h>

#include <random>

#include "common/mapping/edit/pattern.h"

namespace pdconv::testing {
namespace {

TEST(Pattern, AgreesWithARegularExpression) {
  const std::vector<std::pair<std::string, std::string>> tokens = {
      {"a", "a"}, {".", "\\."}, {"1", "1"}, {"*", "(.*)"}, {"{}", "([^.]+)"}, {"{#}", "([0-9]+)"}};
  std::mt19937 random(2);
  int matches = 0;
  for (int round = 0; round < 500; ++round) {
    std::string glob;
    std::string regex = "regex:";
    for (size_t n = random() % 6; n > 0; --n) {
      const auto& token = tokens[random() % tokens.size()];
      glob += token.first;
      regex += token.second;
    }
    const Pattern ours(glob);
    const Pattern reference(regex);
    for (int attempt = 0; attempt < 30; ++attempt) {
      std::string name;
      for (size_t n = random() % 8; n > 0; --n) name += "a.1"[random() % 3];
      Captures got;
      Captures wanted;
      const bool fits = reference.Matches(name, wanted);
      ASSERT_EQ(ours.Matches(name, got), fits) << glob << " on " << name;
      if (!fits) continue;
      ASSERT_EQ(got.text, wanted.text) << glob << " on " << name;
      Trigrams trigrams;
      trigrams.Add(name);
      ASSERT_TRUE(trigrams.Covers(ours.trigrams())) << glob << " on " << name;
      ++matches;
    }
  }
  EXPECT_GT(matches, 1000);
}

TEST(NameGroups, OnlyNumbersThatVaryBecomeWildcards) {
  EXPECT_EQ(ListNames({"s.1.b.0.fc1", "s.1.b.1.fc1", "s.1.b.0.fc2"}),
            "\n  's.1.b.*.fc1' (2 tensors)\n  's.1.b.0.fc2'");
}

TEST(SuggestFlags, MatchNoNameThatWasNotChosen) {
  const auto first_two = [](size_t i) { return i < 2; };
  EXPECT_EQ(SuggestFlags("--drop", {"a.0.w", "a.1.w", "a.0.b.w"}, first_two), "--drop 'a.{#}.w'");
  EXPECT_EQ(SuggestFlags("--drop", {"a.0.w", "a.1.w", "a.2.w"}, first_two),
            "--drop 'a.0.w' --drop 'a.1.w'");
}

}  // namespace
}  // namespace pdconv::testing
