#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace pdconv {

inline constexpr size_t kMaxCaptures = 16;

struct Captures {
  // Views of the matched name, in the order of Pattern::capture_names().
  std::array<std::string_view, kMaxCaptures> text;
  // Grows with the time spent on matching, so that a caller can bound it.
  uint64_t effort = 0;
};

// The runs of three characters in some texts, hashed. A name can match a pattern only if it has
// all the pattern's, which rules most names out without reading them.
class Trigrams {
 public:
  void Add(std::string_view text);

  bool Covers(const Trigrams& other) const {
    uint64_t missing = 0;
    for (size_t i = 0; i < bits_.size(); ++i) missing |= other.bits_[i] & ~bits_[i];
    return missing == 0;
  }

 private:
  std::array<uint64_t, 4> bits_{};
};

// Matches whole names. `*` is any text, `{x}` text without dots, `{x#}` digits, `{x*}` any text,
// and a backslash makes the next character literal. After "regex:" comes an RE2 expression.
class Pattern {
 public:
  // Fails with kInvalid.
  explicit Pattern(std::string_view text);

  // The text of the pattern that matches `name` and no other.
  static std::string Exactly(std::string_view name);
  // The capture name of the `index`th bare `*`.
  static std::string StarName(size_t index);

  const std::string& text() const { return text_; }
  const std::vector<std::string>& capture_names() const { return capture_names_; }
  // The one name that matches, or null.
  const std::string* only_name() const {
    return wildcards_.empty() && !regex_ ? &prefix_ : nullptr;
  }
  bool ends_in_wildcard() const {
    return !wildcards_.empty() && wildcards_.back().then.empty() &&
           wildcards_.back().kind != Wildcard::Kind::kDigits;
  }

  const Trigrams& trigrams() const { return trigrams_; }

  bool Matches(std::string_view name, Captures& captures) const;
  bool Matches(std::string_view name) const;

 private:
  struct Wildcard {
    enum class Kind { kAnything, kDotless, kDigits } kind;
    std::string then;  // The literal text that follows.
  };

  void ParseRegex(std::string_view expression);
  void ParseGlob();
  void AddWildcard(Wildcard::Kind kind, std::string name);
  void AddNamedWildcard(std::string_view inside);
  bool MatchesRegex(std::string_view name, Captures& captures) const;
  bool MatchesFrom(size_t wildcard, std::string_view rest, Captures& captures,
                   uint64_t effort_limit) const;

  std::string text_;
  std::string prefix_;
  std::vector<Wildcard> wildcards_;
  Trigrams trigrams_;
  std::vector<std::string> capture_names_;
  std::shared_ptr<const re2::RE2> regex_;
};

// A letter or underscore, then letters, digits and underscores.
bool IsIdentifier(std::string_view text);

}  // namespace pdconv
