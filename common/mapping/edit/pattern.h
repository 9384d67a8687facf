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
  // These are views of the matched name, in the order of Pattern::capture_names().
  std::array<std::string_view, kMaxCaptures> text;
  // Each match adds an estimate of its cost to this, so that a caller can limit the total.
  uint64_t effort = 0;
};

// The set of runs of three characters in some texts, each hashed to one bit. A name can match a
// pattern only if it has every run in the pattern's literal text. That test rules out most names
// without reading them.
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

// A pattern for whole names. `*` matches any text, `{x}` text without dots, `{x#}` digits, and
// `{x*}` any text. A backslash makes the next character literal. A pattern that starts with
// "regex:" is an RE2 expression instead.
class Pattern {
 public:
  // Fails with kInvalid.
  explicit Pattern(std::string_view text);

  // Returns the text of the pattern that matches `name` and nothing else.
  static std::string Exactly(std::string_view name);
  // Returns the name under which the bare `*` at `index` captures.
  static std::string StarName(size_t index);

  const std::string& text() const { return text_; }
  const std::vector<std::string>& capture_names() const { return capture_names_; }
  // If the pattern has no wildcards, returns the one name that it matches. Otherwise returns null.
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

// Whether `text` is a letter or an underscore, followed by any letters, digits and underscores.
bool IsIdentifier(std::string_view text);

}  // namespace pdconv
