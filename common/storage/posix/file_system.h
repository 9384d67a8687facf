#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/storage/posix/os.h"
#include "common/storage/posix/paths.h"

namespace pdconv {

enum class FileKind { kFile, kFolder, kOther };

struct FileStatus {
  FileKind kind = FileKind::kOther;
  uint64_t device = 0;
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_ns = 0;
  uint32_t owner = 0;
  uint32_t permissions = 0;

  // The same file with the same content, whatever has become of its permissions.
  bool operator==(const FileStatus& other) const {
    return SameFile(other) && size == other.size && modified_ns == other.modified_ns;
  }
  bool SameFile(const FileStatus& other) const {
    return device == other.device && inode == other.inode;
  }
};

enum class Access { kRead, kWrite };

// The part of the file system that a job may reach. Every path from a user or from inside a file
// is opened through here. Cheap to copy; any thread may call.
class FileSystem {
 public:
  struct Root {
    std::string path;
    bool writable = true;
  };

  // Reaches whatever the process can.
  FileSystem() = default;
  // Reaches only the folders in `roots`. A path that leaves them, by ".." or a link, fails with
  // kDenied whether or not it exists. Where roots nest, the innermost decides on writing.
  explicit FileSystem(const std::vector<Root>& roots);

  // The same reach, with relative paths starting at `working_directory` unless that is empty.
  FileSystem At(std::string_view working_directory) const;

  // For a file system with roots: the same reach plus one root, or minus one file or folder.
  FileSystem With(const Root& root) const;
  FileSystem Without(std::string_view path) const;

  // Fails with kDenied if `path` is out of reach. It need not exist.
  void CheckAccess(std::string_view path, Access access) const;
  // Opens with open(2)'s `flags`. Never blocks on a FIFO.
  Descriptor Open(std::string_view path, int flags, Access access = Access::kRead) const;
  // Follows links. Empty if nothing is there.
  std::optional<FileStatus> Status(std::string_view path) const;
  // The names in a folder, sorted.
  std::vector<std::string> List(std::string_view path) const;
  // `path` made absolute, with every link resolved. It need not exist.
  std::string Resolve(std::string_view path) const;

 private:
  struct OpenRoot;
  using Roots = std::vector<std::shared_ptr<const OpenRoot>>;

  FileSystem WithBoundary(OpenRoot root) const;

  // Leaves errno set if the result is empty.
  Descriptor TryOpen(std::string_view path, int flags, Access access) const;
  const OpenRoot* RootOf(std::string_view resolved) const;
  const OpenRoot& RequireRoot(std::string_view resolved, std::string_view path,
                              Access access) const;
  bool MayLookAt(std::string_view resolved) const;
  std::string Walk(std::string_view path, std::vector<std::string>* visited) const;
  std::string Anchor(std::string_view path) const;

  // Innermost first. Null reaches everything.
  std::shared_ptr<const Roots> roots_;
  std::string working_directory_;
};

// `path` only names the file in an error.
FileStatus StatusOf(const Descriptor& file, std::string_view path);
// The names in an open folder, sorted.
std::vector<std::string> ListFolder(const Descriptor& folder, std::string_view path);

}  // namespace pdconv
