#include "common/storage/posix/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/error.h"

namespace pdconv {

Descriptor Folder::TryOpen(std::string_view name, int flags) const {
  // One part at a time: this, unlike the daemon, must also run on kernels without openat2.
  Descriptor parent;
  const auto open = [&](std::string_view part, int part_flags) {
    return Descriptor(Os::Get().Open(parent ? parent.get() : descriptor_.get(),
                                     std::string(part).c_str(), part_flags | O_NOFOLLOW,
                                     /*beneath=*/false));
  };
  for (size_t slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/')) {
    parent = open(name.substr(0, slash), O_PATH | O_DIRECTORY);
    if (!parent) return parent;
    name.remove_prefix(slash + 1);
  }
  return open(name, flags | O_NONBLOCK);
}

Descriptor Folder::Open(std::string_view name, int flags) const {
  Descriptor file = TryOpen(name, flags);
  if (!file) FailSystem(errno, (flags & O_CREAT) != 0 ? "create" : "open", label_);
  return file;
}

std::optional<Folder> Folder::FindFolder(std::string_view name) const {
  Descriptor folder = TryOpen(name, O_RDONLY | O_DIRECTORY);
  if (folder) return Folder(std::move(folder), label_);
  if (errno != ENOENT) FailSystem(errno, "open", label_);
  return std::nullopt;
}

Folder Folder::MakeFolder(std::string_view path) const {
  if (const size_t slash = path.find('/'); slash != std::string_view::npos) {
    return MakeFolder(path.substr(0, slash)).MakeFolder(path.substr(slash + 1));
  }
  // Another job may remove a shared folder, when empty, between the two calls.
  for (;;) {
    if (mkdirat(descriptor_.get(), std::string(path).c_str(), 0777) != 0 && errno != EEXIST) {
      FailSystem(errno, "create", label_);
    }
    if (auto folder = FindFolder(path)) return std::move(*folder);
  }
}

std::optional<FileStatus> Folder::Status(std::string_view name) const {
  const Descriptor file = TryOpen(name, O_PATH);
  if (file) return StatusOf(file, label_);
  if (errno != ENOENT && errno != ENOTDIR) FailSystem(errno, "examine", label_);
  return std::nullopt;
}

void Folder::ForEachLeaf(const std::string& name, const LeafVisitor& visit) const {
  const auto status = Status(name);
  if (!status) return;
  const auto folder = status->kind == FileKind::kFolder ? FindFolder(name) : std::nullopt;
  const auto children = folder ? folder->List() : std::vector<std::string>();
  if (children.empty()) return visit("", *status);
  for (const std::string& child : children) {
    folder->ForEachLeaf(child, [&](const std::string& path, const FileStatus& leaf) {
      visit(JoinPath(child, path), leaf);
    });
  }
}

int Folder::TryRename(const std::string& name, const Folder& to, const std::string& to_name,
                      unsigned flags) const {
  const int result = Os::Get().Rename(descriptor_.get(), name.c_str(), to.descriptor_.get(),
                                      to_name.c_str(), flags);
  return result == 0 ? 0 : errno;
}

void Folder::Rename(const std::string& name, const Folder& to, const std::string& to_name) const {
  if (const int code = TryRename(name, to, to_name)) FailSystem(code, "publish", label_);
}

void Folder::Remove(const std::string& name) const noexcept {
  const auto unlink = [&](int flags) { return unlinkat(descriptor_.get(), name.c_str(), flags); };
  if (unlink(0) == 0 || errno == ENOENT || unlink(AT_REMOVEDIR) == 0) return;
  try {
    if (const auto folder = FindFolder(name)) {
      for (const std::string& child : folder->List()) folder->Remove(child);
      unlink(AT_REMOVEDIR);
    }
  } catch (const std::exception&) {
    return;  // The next job on this output tries again.
  }
}

}  // namespace pdconv
