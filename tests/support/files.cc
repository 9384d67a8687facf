#include "tests/support/files.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "common/base/error.h"

namespace pdconv::testing {

namespace fs = std::filesystem;

TempFolder::TempFolder() {
  std::string name = fs::temp_directory_path() / "pdconv-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) FailSystem(errno, "create", name);
  path_ = fs::canonical(name);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempFolder::Write(std::string_view name, std::string_view bytes) const {
  const fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

std::vector<std::string> TempFolder::Contents() const {
  std::vector<std::string> paths;
  for (const auto& entry : fs::recursive_directory_iterator(path_)) {
    paths.push_back(entry.path().lexically_relative(path_));
  }
  std::ranges::sort(paths);
  return paths;
}

std::string ReadFile(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) FailSystem(errno, "open", path);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

std::string SourcePath(std::string_view relative) { return fs::path(PDCONV_SOURCE_DIR) / relative; }

std::string BuildPath(std::string_view relative) { return fs::path(PDCONV_BINARY_DIR) / relative; }

}  // namespace pdconv::testing
