#include "client/watch/snapshot.h"

#include <fcntl.h>

#include <algorithm>
#include <boost/container_hash/hash.hpp>
#include <cerrno>
#include <csignal>
#include <filesystem>

#include "client/files/file_tree.h"

namespace pdconv::client {
namespace {

// The kernel refuses a read lease on a file that is open for writing.
bool IsOpenForWriting(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  // Network file systems refuse leases for reasons of their own.
  if (!file || !IsOnLocalFileSystem(file)) return false;
  // If a writer opens the file while we hold the lease, the kernel sends us a signal. The default,
  // SIGIO, would kill the process, so ask for one that is ignored.
  fcntl(file.get(), F_SETSIG, SIGURG);
  return fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN;
}

std::string AbsoluteFolder(const std::string& path) {
  return (std::filesystem::absolute(path) / "").lexically_normal();
}

}  // namespace

Snapshot TakeSnapshot(const std::string& path, const std::string& output) {
  const std::string output_prefix = AbsoluteFolder(output);
  Snapshot snapshot;
  for (const auto& [file, status] : FilesAt(std::filesystem::absolute(path).lexically_normal())) {
    if ((file + "/").starts_with(output_prefix)) continue;
    // The hashes are added up, because the files come in no fixed order.
    snapshot.digest +=
        boost::hash_value(std::tuple(file, status.inode, status.size, status.modified_ns));
    snapshot.modified_ns = std::max(snapshot.modified_ns, status.modified_ns);
  }
  return snapshot;
}

bool HasWriter(const std::string& path) {
  return std::ranges::any_of(FilesAt(path), [](const WalkedFile& file) {
    return file.status.kind == FileKind::kFile && IsOpenForWriting(file.path);
  });
}

}  // namespace pdconv::client
