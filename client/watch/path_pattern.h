#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/mapping/edit/pattern.h"

namespace pdconv::client {

// Pairs the paths that fit a pattern such as "step-{n}.pt" with outputs such as "{n}.pdparams".
// Each name in the path is a Pattern, and its captures never match a hidden name.
class PathPattern {
 public:
  struct Pair {
    std::string input;
    std::string output;
  };
  struct Found {
    std::vector<Pair> pairs;
    // Why some folders could not be searched.
    std::vector<Error> problems;
  };

  // Fails with kUsage unless every input gets an output of its own that is no input itself.
  PathPattern(const std::string& input, std::string output);

  // What is on disk now.
  Found Find() const;
  // An output, for checking options before any input exists.
  std::string SampleOutput() const;

 private:
  using Values = std::map<std::string, std::string>;

  void CheckCaptures() const;
  bool MatchesPath(const std::string& path) const;
  std::string OutputFor(const Values& values) const;
  void FindBelow(const std::string& folder, size_t depth, const Values& values, Found& found) const;

  std::vector<Pattern> names_;
  std::string output_;
};

}  // namespace pdconv::client
