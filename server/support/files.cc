#include "server/support/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <span>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/job/files.h"

namespace pdconv::server {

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

void ReplacePrivateFile(const std::string& path, std::string_view bytes) {
  const std::string draft = path + ".new";
  std::filesystem::remove(draft);
  const Descriptor file = OpenPrivateFile(draft);
  file.Write(0, std::as_bytes(std::span(bytes)), draft);
  file.Sync(draft);
  std::filesystem::rename(draft, path);
  SyncFolder(ParentPath(path));
}

Descriptor LockForThisDaemon(const std::string& path, std::string_view advice) {
  Descriptor lock = OpenPrivateFile(path + ".lock");
  if (flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  if (errno != EWOULDBLOCK) FailSystem(errno, "lock", path);
  Fail(ErrorKind::kRetry, "another pdconvd is using {}; stop it, or {}", Quote(path), advice);
}

}  // namespace pdconv::server
