#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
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

  // Two statuses are equal if they show the same file with the same size and modification time. A
  // change of owner or permissions does not count.
  bool operator==(const FileStatus& other) const {
    return SameFile(other) && size == other.size && modified_ns == other.modified_ns;
  }
  bool SameFile(const FileStatus& other) const {
    return device == other.device && inode == other.inode;
  }
};

enum class Access { kRead, kWrite };

class Store;

// The part of the file system that a job may reach. Every path that comes from a user or from
// inside a file is opened through this class. It is cheap to copy, and any thread may call it.
class FileSystem {
 public:
  struct Root {
    std::string path;
    bool writable = true;
  };

  // Reaches whatever the process can.
  FileSystem() = default;
  // Reaches only the folders in `roots`. A path that leaves them, by ".." or by a link, fails with
  // kDenied whether or not it exists. Where roots nest, the innermost says whether a path may be
  // written.
  explicit FileSystem(const std::vector<Root>& roots);

  // Returns a copy whose relative paths start at `working_directory`, unless that is empty.
  FileSystem At(std::string_view working_directory) const;

  // These return a copy that also reaches `root`, or that no longer reaches the file or folder at
  // `path`. Call them only on a file system that was made with roots.
  FileSystem With(const Root& root) const;
  FileSystem Without(std::string_view path) const;

  // The same reach, except that `prefix` and the paths below it are read from `store`. An empty
  // prefix covers every path. Nothing in a store can be written, or opened as a descriptor.
  FileSystem Mounting(std::string prefix, std::shared_ptr<Store> store) const;
  // Null if `path` is on this machine's disk.
  Store* StoreOf(std::string_view path) const;

  // Fails with kDenied if `path` is out of reach. It need not exist.
  void CheckAccess(std::string_view path, Access access) const;
  // Opens with open(2)'s `flags`. Never blocks on a FIFO.
  Descriptor Open(std::string_view path, int flags, Access access = Access::kRead) const;
  // Follows links, and returns nothing if there is no such file.
  std::optional<FileStatus> Status(std::string_view path) const;
  // Returns up to `max_bytes` from the start of the file whose Status() is `status`, or nothing if
  // it is not a regular file. Readers use this to see whether a file is one that they need. Unlike
  // Inputs::Open(), it does not make the file an input, so the job may still overwrite it.
  std::string ReadHead(std::string_view path, const FileStatus& status, uint64_t max_bytes) const;
  // Returns the names in a folder, sorted.
  std::vector<std::string> List(std::string_view path) const;
  // Returns `path` as an absolute path with every link resolved. It need not exist.
  std::string Resolve(std::string_view path) const;
  // Returns the path of the file that an index in `folder` calls `name`, which may be absolute. An
  // absolute name in a store is refused, because it would lead to a file of this machine instead.
  std::string PathNamedIn(std::string_view folder, std::string_view name) const;

  // Hints that let a store ask for many files in `folder` at once, where each request is slow. The
  // first says that ReadHead() will be called on those of `names` that are regular files. The
  // second says that all of `names` will be opened as inputs.
  void ExpectHeads(std::string_view folder, std::span<const std::string> names,
                   uint64_t length) const;
  void ExpectInputs(std::string_view folder, std::span<const std::string> names) const;

 private:
  struct Mount;
  struct OpenRoot;
  using Roots = std::vector<std::shared_ptr<const OpenRoot>>;

  FileSystem WithBoundary(OpenRoot root) const;

  // Still fails with kDenied for a path that is out of reach.
  ErrnoOr<Descriptor> TryOpen(std::string_view path, int flags, Access access) const;
  const OpenRoot* RootOf(std::string_view resolved) const;
  const OpenRoot& RequireRoot(std::string_view resolved, std::string_view path,
                              Access access) const;
  bool MayLookAt(std::string_view resolved) const;
  // Resolves `path` one name at a time, and adds each path that it passes to `visited`, if given.
  std::string Walk(std::string_view path, std::vector<std::string>* visited) const;
  // Checks `path`, and puts the working directory before it if it is relative.
  std::string Anchor(std::string_view path) const;

  // The roots, with the innermost first. This is null if everything may be reached.
  std::shared_ptr<const Roots> roots_;
  // The newest of a chain of mounts, or null.
  std::shared_ptr<const Mount> mounts_;
  std::string working_directory_;
};

// `path` only names the file in an error.
FileStatus StatusOf(const Descriptor& file, std::string_view path);
// Whether the file is on a local file system of a known type, and so not on a network or FUSE
// volume. Page faults are fast there, and the kernel knows of every process that has it open.
bool IsOnLocalFileSystem(const Descriptor& file);
// Returns the names in an open folder, sorted.
std::vector<std::string> ListFolder(const Descriptor& folder, std::string_view path);

}  // namespace pdconv
