#include "client/files/file_tree.h"

#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "common/base/error.h"

namespace pdconv::client {

std::generator<WalkedFile> FilesAt(std::string path) {
  return WalkFiles(std::move(path), [](std::string_view name) {
    return name.starts_with('.') && name.contains(".pdconv");
  });
}

bool IsRegularFile(const std::string& path) {
  std::error_code unreachable;
  return std::filesystem::is_regular_file(path, unreachable);
}

bool IsAbsent(const std::string& path) {
  std::error_code unreachable;
  return std::filesystem::status(path, unreachable).type() == std::filesystem::file_type::not_found;
}

std::vector<std::string> NamesIn(const std::string& folder) {
  try {
    return FileSystem().List(folder);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return {};
  }
}

}  // namespace pdconv::client
