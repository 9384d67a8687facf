#include "client/files/file_tree.h"

#include <filesystem>
#include <set>

#include "common/base/error.h"

namespace pdconv::client {
namespace {

using FolderIds = std::set<std::pair<uint64_t, uint64_t>>;

void WalkTree(const std::string& path, const FileVisitor& visit, FolderIds& entered) {
  const std::optional<FileStatus> status = FileSystem().Status(path);
  if (!status) return;
  if (status->kind != FileKind::kFolder) return visit(path, *status);
  // A link may lead back up.
  if (!entered.emplace(status->device, status->inode).second) return;
  for (const std::string& name : NamesIn(path)) {
    const bool is_own = name.starts_with('.') && name.find(".pdconv") != std::string::npos;
    if (!is_own) WalkTree(JoinPath(path, name), visit, entered);
  }
}

}  // namespace

void ForEachFile(const std::string& path, const FileVisitor& visit) {
  FolderIds entered;
  WalkTree(path, visit, entered);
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
