#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace pdconv::testing {

// A fresh folder, removed with all that it holds.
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
  // Every file and folder below, as sorted relative paths.
  std::vector<std::string> Contents() const;

 private:
  std::filesystem::path path_;
};

std::string ReadFile(const std::string& path);

// A path from the top of the source tree, such as "tests/data/tiny.pt".
std::string SourcePath(std::string_view relative);
// A path from the top of the build tree, such as "bin/pdconv".
std::string BuildPath(std::string_view relative);

}  // namespace pdconv::testing
