#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace pdconv::testing {

// A new temporary folder. The destructor removes it and all that it holds.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  std::string path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ / name; }

  // Writes a file, with any folders above it, and returns its path.
  std::string Write(std::string_view name, std::string_view bytes) const;
  // Returns the relative paths of all files and folders below this one, sorted.
  std::vector<std::string> Contents() const;

 private:
  std::filesystem::path path_;
};

std::string ReadFile(const std::string& path);

// Turns a path in the source tree, such as "tests/data/torch/tiny.pt", into an absolute one.
std::string SourcePath(std::string_view relative);
// Turns a path in the build tree, such as "bin/pdconv", into an absolute one.
std::string BuildPath(std::string_view relative);

}  // namespace pdconv::testing
