#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/job/name_pattern.h"

namespace pdconv::client {

// Pairs the paths that fit a pattern such as "step-{n}.pt" with outputs such as "{n}.pdparams".
// Each part of the path is matched as a Pattern. A name that starts with a dot matches only if its
// pattern does too.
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

  // Fails with kUsage unless every input would get an output of its own, and no output would fit
  // the input pattern.
  PathPattern(const std::string& input, std::string output);

  // Searches the disk for the inputs that are there now.
  Found Find() const;
  // Returns an example of an output's path, so that options can be checked before any input exists.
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
