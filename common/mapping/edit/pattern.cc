#include "common/mapping/edit/pattern.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <format>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

constexpr std::string_view kRegexPrefix = "regex:";
constexpr uint64_t kMaxBacktracking = 100'000;

}  // namespace

bool IsIdentifier(std::string_view text) {
  return !text.empty() && std::isdigit(static_cast<unsigned char>(text[0])) == 0 &&
         std::ranges::all_of(text, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

void Trigrams::Add(std::string_view text) {
  uint32_t window = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    window = (window << 8 | static_cast<unsigned char>(text[i])) & 0xffffff;
    const uint32_t bit = window * 0x9e3779b1U >> 24;
    if (i >= 2) bits_[bit / 64] |= uint64_t{1} << bit % 64;
  }
}

Pattern::Pattern(std::string_view text) : text_(text) {
  if (text.size() > 2 * kMaxNameBytes) {
    Refuse("a pattern is over the limit of {}", FormatSize(2 * kMaxNameBytes));
  }
  WithContext([&] { return "pattern " + Quote(text); },
              [&] {
                if (text.starts_with(kRegexPrefix)) {
                  ParseRegex(text.substr(kRegexPrefix.size()));
                } else {
                  ParseGlob();
                }
                if (capture_names_.size() > kMaxCaptures) {
                  Refuse("it has more than the limit of {} wildcards and captures", kMaxCaptures);
                }
              });
}

std::string Pattern::Exactly(std::string_view name) {
  // Users paste these patterns into a command line, where a leading '-' would be read as a flag.
  std::string text = name.starts_with(kRegexPrefix) || name.starts_with('-') ? "\\" : "";
  for (const char c : name) {
    if (c == '*' || c == '{' || c == '}' || c == '\\') text += '\\';
    text += c;
  }
  return text;
}

std::string Pattern::StarName(size_t index) { return std::format("*{}", index); }

void Pattern::ParseRegex(std::string_view expression) {
  RE2::Options options(RE2::Quiet);
  options.set_dot_nl(true);
  options.set_max_mem(kMiB);
  regex_ = std::make_shared<RE2>(re2::StringPiece(expression.data(), expression.size()), options);
  if (!regex_->ok()) Refuse("{}; see RE2's syntax", Escape(regex_->error()));
  capture_names_.resize(regex_->NumberOfCapturingGroups());
  for (const auto& [group, name] : regex_->CapturingGroupNames()) capture_names_[group - 1] = name;
}

void Pattern::ParseGlob() {
  size_t stars = 0;
  for (size_t i = 0; i < text_.size(); ++i) {
    if (text_[i] == '*') {
      AddWildcard(Wildcard::Kind::kAnything, StarName(stars++));
    } else if (text_[i] == '{') {
      const size_t close = text_.find('}', i);
      if (close == std::string::npos) Refuse("'{{' is not closed; write \\{{ for the character");
      AddNamedWildcard(std::string_view(text_).substr(i + 1, close - i - 1));
      i = close;
    } else {
      if (text_[i] == '\\' && i + 1 < text_.size()) ++i;
      (wildcards_.empty() ? prefix_ : wildcards_.back().then) += text_[i];
    }
  }
  trigrams_.Add(prefix_);
  for (const Wildcard& wildcard : wildcards_) trigrams_.Add(wildcard.then);
}

void Pattern::AddWildcard(Wildcard::Kind kind, std::string name) {
  wildcards_.push_back({kind, ""});
  capture_names_.push_back(std::move(name));
}

void Pattern::AddNamedWildcard(std::string_view inside) {
  Wildcard::Kind kind = Wildcard::Kind::kDotless;
  if (inside.ends_with('#') || inside.ends_with('*')) {
    kind = inside.ends_with('#') ? Wildcard::Kind::kDigits : Wildcard::Kind::kAnything;
    inside.remove_suffix(1);
  }
  if (!inside.empty()) {
    if (!IsIdentifier(inside)) {
      Refuse("{} is no name for a capture; write {{x}}, {{x#}} or {{x*}}", Quote(inside));
    }
    if (std::ranges::contains(capture_names_, inside)) {
      Refuse("it captures {} twice; use two names and compare them in 'when'", Quote(inside));
    }
  }
  AddWildcard(kind, std::string(inside));
}

bool Pattern::Matches(std::string_view name) const {
  Captures captures;
  return Matches(name, captures);
}

bool Pattern::Matches(std::string_view name, Captures& captures) const {
  captures.effort += 1 + name.size() / 128;
  if (regex_) return MatchesRegex(name, captures);
  if (wildcards_.empty()) return name == prefix_;
  if (!name.starts_with(prefix_)) return false;
  name.remove_prefix(prefix_.size());
  if (!name.ends_with(wildcards_.back().then)) return false;
  name.remove_suffix(wildcards_.back().then.size());
  return MatchesFrom(0, name, captures, captures.effort + kMaxBacktracking);
}

bool Pattern::MatchesRegex(std::string_view name, Captures& captures) const {
  captures.effort += name.size() * regex_->ProgramSize() / 64;
  const re2::StringPiece text(name.data(), name.size());
  // RE2 rules a name out much faster if it need not report groups, so it is first asked for none.
  if (!regex_->Match(text, 0, text.size(), RE2::ANCHOR_BOTH, nullptr, 0)) return false;
  std::array<re2::StringPiece, kMaxCaptures + 1> groups;
  const int count = static_cast<int>(capture_names_.size());
  regex_->Match(text, 0, text.size(), RE2::ANCHOR_BOTH, groups.data(), count + 1);
  for (int i = 0; i < count; ++i) captures.text[i] = {groups[i + 1].data(), groups[i + 1].size()};
  return true;
}

// Matches `rest` against the pattern from this wildcard on. The caller has removed the pattern's
// final literal text from `rest`. Each wildcard takes as much as it can.
bool Pattern::MatchesFrom(size_t wildcard, std::string_view rest, Captures& captures,
                          uint64_t effort_limit) const {
  const auto& [kind, then] = wildcards_[wildcard];
  const size_t least = kind == Wildcard::Kind::kAnything ? 0 : 1;
  size_t most = rest.size();
  if (kind == Wildcard::Kind::kDotless) most = std::min(most, rest.find('.'));
  if (kind == Wildcard::Kind::kDigits) {
    most = std::ranges::find_if(rest, [](char c) { return c < '0' || c > '9'; }) - rest.begin();
  }
  captures.effort += 1 + most / 32;
  if (captures.effort > effort_limit) {
    Refuse("pattern {} can match in too many ways; use fewer wildcards", Quote(text_));
  }
  if (wildcard + 1 == wildcards_.size()) {
    captures.text[wildcard] = rest;
    return most == rest.size() && most >= least;
  }
  if (rest.size() < then.size()) return false;
  for (size_t length = std::min(most, rest.size() - then.size()) + 1; length-- > least;) {
    if (!then.empty() && rest[length] != then[0]) continue;
    captures.effort += then.size() / 128;
    if (rest.substr(length).starts_with(then) &&
        MatchesFrom(wildcard + 1, rest.substr(length + then.size()), captures, effort_limit)) {
      captures.text[wildcard] = rest.substr(0, length);
      return true;
    }
  }
  return false;
}

}  // namespace pdconv
