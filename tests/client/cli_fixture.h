#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/files.h"
#include "tests/support/process.h"

namespace pdconv::testing {

using Words = std::vector<std::string>;

Words operator+(Words left, const Words& right);

// A folder to run pdconv in. It starts with tiny.pt, a real checkpoint.
class CliFixture : public TempFolder {
 public:
  CliFixture();

  Outcome Run(const Words& arguments) const;
  std::unique_ptr<Process> Start(const Words& arguments) const;

  bool Has(const std::string& name) const;
  std::string Read(const std::string& name) const { return ReadFile(*this / name); }
  // Returns the content of each file in a folder, by name.
  std::map<std::string, std::string> ReadFolder(const std::string& name) const;
  // Whether an output is being written at the top of the folder.
  bool HasStaging() const;

  // Writes a sparse safetensors file with a tensor of `bytes`, which takes almost no disk. Each MiB
  // starts with its own offset as text, so that misplaced data would show.
  void WriteLarge(const std::string& name, uint64_t bytes) const;

  // The variables that every run gets, each as "NAME=VALUE".
  Words environment;
};

// Returns a safetensors file with a one-element float32 tensor under each name. Each element is
// four `fill` bytes. The names go into the JSON as they are, so they may hold escapes.
std::string Vectors(const Words& names, char fill = 'a');

// The flags that say which of tiny.pt's matrices to transpose.
inline const Words kDecided = {"--transpose", "*", "--keep", "*embed*"};

void PrintTo(const Outcome& outcome, std::ostream* stream);

MATCHER_P(Exits, code, "") { return arg.code == code; }
MATCHER_P(Prints, text, "") { return arg.code == 0 && arg.out.contains(text); }
MATCHER_P2(Fails, code, text, "") {
  return arg.code == code && arg.out.empty() && arg.err.contains(text);
}

}  // namespace pdconv::testing
