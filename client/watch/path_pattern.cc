#include "client/watch/path_pattern.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "client/files/file_tree.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace pdconv::client {
namespace {

// Returns the names in a path. The first is "/" if the path is absolute.
std::vector<std::string> SplitPath(const std::string& path) {
  std::vector<std::string> names;
  for (const auto& name : std::filesystem::path(path)) {
    if (!name.empty() && name != ".") names.push_back(name);
  }
  return names;
}

// Returns `text` with each {name}, {name#} or {name*} replaced by value_of(name).
std::string FillIn(const std::string& text,
                   const std::function<std::string(const std::string&)>& value_of) {
  static const RE2 kUpToCapture(R"((?s)(.*?)\{(\w+)[#*]?\})", RE2::Latin1);
  std::string filled;
  re2::StringPiece rest = text;
  for (std::string before, name; RE2::Consume(&rest, kUpToCapture, &before, &name);) {
    filled += before + value_of(name);
  }
  return filled.append(rest.data(), rest.size());
}

// Matches `name` against `pattern`, and adds its captures to `values`. Returns false if it does not
// match, or if a capture differs from the value that it already has.
bool Capture(const Pattern& pattern, const std::string& name,
             std::map<std::string, std::string>& values) {
  Captures captures;
  if (name.starts_with('.') && !pattern.text().starts_with('.')) return false;
  // The top of a mounted volume has a "lost+found" that only root may enter.
  if (name == "lost+found" || !pattern.Matches(name, captures)) return false;
  for (size_t index = 0; index < pattern.capture_names().size(); ++index) {
    const std::string_view text = captures.text[index];
    // In the output's path, these would name another folder.
    if (text.empty() || text == "." || text == "..") return false;
    if (values.emplace(pattern.capture_names()[index], text).first->second != text) return false;
  }
  return true;
}

}  // namespace

PathPattern::PathPattern(const std::string& input, std::string output)
    : output_(std::move(output)) {
  try {
    for (const std::string& name : SplitPath(input)) names_.emplace_back(name);
  } catch (const Error& error) {
    throw Error(ErrorKind::kUsage, error.what());
  }
  if (names_.empty()) Fail(ErrorKind::kUsage, "name the checkpoints, such as 'step-{{n}}.pt'");
  CheckCaptures();
  if (MatchesPath(SampleOutput())) {
    Fail(ErrorKind::kUsage,
         "the outputs {} fit the pattern {}, and would be converted in turn; put them in another "
         "folder",
         Quote(output_), Quote(input));
  }
}

PathPattern::Found PathPattern::Find() const {
  Found found;
  FindBelow("", 0, {}, found);
  return found;
}

std::string PathPattern::SampleOutput() const {
  return FillIn(output_, [](const std::string&) { return "0"; });
}

void PathPattern::CheckCaptures() const {
  std::set<std::string> captured;
  for (const Pattern& name : names_) {
    captured.insert(name.capture_names().begin(), name.capture_names().end());
  }
  if (captured.contains(Pattern::StarName(0))) {
    Fail(ErrorKind::kUsage, "write {{name*}} in place of *, and use {{name}} in the output");
  }
  std::set<std::string> unused = captured;
  FillIn(output_, [&](const std::string& name) {
    if (!captured.contains(name)) {
      Fail(ErrorKind::kUsage, "the output {} uses {{{}}}, which the checkpoints' pattern lacks",
           Quote(output_), name);
    }
    unused.erase(name);
    return name;
  });
  if (!unused.empty()) {
    Fail(ErrorKind::kUsage, "the output {} must use {{{}}}, or checkpoints would share it",
         Quote(output_), *unused.begin());
  }
}

bool PathPattern::MatchesPath(const std::string& path) const {
  namespace fs = std::filesystem;
  const fs::path absolute = fs::absolute(path).lexically_normal();
  const fs::path spelled =
      names_.front().text() == "/" ? absolute : absolute.lexically_relative(fs::current_path());
  const auto fits = [](const Pattern& pattern, const std::string& name) {
    return pattern.Matches(name);
  };
  return std::ranges::equal(names_, SplitPath(spelled), fits);
}

std::string PathPattern::OutputFor(const Values& values) const {
  return FillIn(output_, [&](const std::string& name) { return values.at(name); });
}

void PathPattern::FindBelow(const std::string& folder, size_t depth, const Values& values,
                            Found& found) const {
  if (depth == names_.size()) {
    if (!IsAbsent(folder)) found.pairs.push_back({folder, OutputFor(values)});
    return;
  }
  const auto descend = [&](const std::string& name, const Values& known) {
    FindBelow(std::filesystem::path(folder) / name, depth + 1, known, found);
  };
  if (const std::string* literal = names_[depth].only_name()) return descend(*literal, values);
  try {
    for (const std::string& name : NamesIn(folder.empty() ? "." : folder)) {
      if (Values known = values; Capture(names_[depth], name, known)) descend(name, known);
    }
  } catch (const Error& error) {
    found.problems.push_back(error);
  }
}

}  // namespace pdconv::client
