#include "server/support/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/job/files.h"

namespace pdconv::server {
namespace {

template <typename Visit>
void ForEachFileBelow(const std::string& folder, const Visit& visit) {
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    visit(StoredFile{entry.path().native().substr(folder.size() + 1), entry.file_size()});
  }
}

}  // namespace

void MakePrivateFolder(const std::string& path) {
  if (mkdir(path.c_str(), S_IRWXU) == 0 || errno == EEXIST) return;
  if (errno != ENOENT || ParentPath(path) == path) FailSystem(errno, "make the folder", path);
  MakePrivateFolder(ParentPath(path));
  if (mkdir(path.c_str(), S_IRWXU) != 0) FailSystem(errno, "make the folder", path);
}

Descriptor OpenPrivateFile(const std::string& path) {
  Descriptor file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR));
  if (!file) FailSystem(errno, "open", path);
  return file;
}

void SyncFolder(const std::string& path) {
  FileSystem().Open(path, O_RDONLY | O_DIRECTORY).Sync(path);
}

std::vector<StoredFile> FilesBelow(const std::string& folder) {
  std::vector<StoredFile> files;
  ForEachFileBelow(folder, [&](StoredFile file) { files.push_back(std::move(file)); });
  std::ranges::sort(files, {}, &StoredFile::path);
  return files;
}

FileTotals TotalsBelow(const std::string& folder) {
  FileTotals totals;
  ForEachFileBelow(folder, [&](const StoredFile& file) {
    ++totals.count;
    totals.size += file.size;
  });
  return totals;
}

Descriptor LockForThisDaemon(const std::string& path, std::string_view advice) {
  Descriptor lock = OpenPrivateFile(path + ".lock");
  if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) FailSystem(errno, "lock", path);
  Fail(ErrorKind::kRetry, "another pdconvd is using {}; stop it, or {}", Quote(path), advice);
}

}  // namespace pdconv::server
