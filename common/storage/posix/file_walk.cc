#include "common/storage/posix/file_walk.h"

#include <filesystem>
#include <optional>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "common/base/error.h"

namespace pdconv {

std::generator<WalkedFile> WalkFiles(std::string path, bool (*skips)(std::string_view)) {
  const std::optional<FileStatus> top = FileSystem().Status(path);
  if (!top) co_return;
  if (top->kind != FileKind::kFolder) {
    co_yield {std::move(path), *top};
    co_return;
  }
  // A link may lead back to a folder above it, so each folder is entered only once.
  std::set<std::pair<uint64_t, uint64_t>> entered = {{top->device, top->inode}};
  for (std::vector<std::string> folders = {path}; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      if (skips != nullptr && skips(entry->path().filename().native())) continue;
      const std::optional<FileStatus> status = FileSystem().Status(entry->path().native());
      if (!status) continue;
      if (status->kind != FileKind::kFolder) {
        co_yield {entry->path(), *status};
      } else if (entered.emplace(status->device, status->inode).second) {
        folders.push_back(entry->path());
      }
    }
    if (error && error != std::errc::no_such_file_or_directory) {
      FailSystem(error.value(), "list", folder);
    }
  }
}

}  // namespace pdconv
