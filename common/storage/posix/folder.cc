#include "common/storage/posix/folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "common/base/error.h"

namespace pdconv {

ErrnoOr<Descriptor> Folder::TryOpen(std::string_view name, int flags) const {
  // The path is opened one part at a time. A single openat2() would do, but only the daemon
  // requires a kernel that has it.
  Descriptor parent;
  const auto open = [&](std::string_view part, int part_flags) {
    return Descriptor::FromOpen(Os::Get().Open(parent ? parent.get() : descriptor_.get(),
                                               std::string(part).c_str(), part_flags | O_NOFOLLOW,
                                               /*beneath=*/false));
  };
  for (size_t slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/')) {
    auto next = open(name.substr(0, slash), O_PATH | O_DIRECTORY);
    if (!next) return next;
    parent = std::move(*next);
    name.remove_prefix(slash + 1);
  }
  return open(name, flags | O_NONBLOCK);
}

Descriptor Folder::Open(std::string_view name, int flags) const {
  auto file = TryOpen(name, flags);
  if (!file) FailSystem(file.error(), (flags & O_CREAT) != 0 ? "create" : "open", label_);
  return std::move(*file);
}

std::optional<Folder> Folder::FindFolder(std::string_view name) const {
  auto folder = TryOpen(name, O_RDONLY | O_DIRECTORY);
  if (folder) return Folder(std::move(*folder), label_);
  if (folder.error() != ENOENT) FailSystem(folder.error(), "open", label_);
  return std::nullopt;
}

Folder Folder::MakeFolder(std::string_view path) const {
  if (const size_t slash = path.find('/'); slash != std::string_view::npos) {
    return MakeFolder(path.substr(0, slash)).MakeFolder(path.substr(slash + 1));
  }
  // Jobs share some folders, and remove them when they are empty. That may happen between the two
  // calls, in which case this tries again.
  for (;;) {
    if (mkdirat(descriptor_.get(), std::string(path).c_str(), 0777) != 0 && errno != EEXIST) {
      FailSystem(errno, "create", label_);
    }
    if (auto folder = FindFolder(path)) return std::move(*folder);
  }
}

std::optional<FileStatus> Folder::Status(std::string_view name) const {
  const auto file = TryOpen(name, O_PATH);
  if (file) return StatusOf(*file, label_);
  if (file.error() != ENOENT && file.error() != ENOTDIR)
    FailSystem(file.error(), "examine", label_);
  return std::nullopt;
}

std::generator<Folder::Leaf> Folder::Leaves(std::string name) const {
  const auto status = Status(name);
  if (!status) co_return;
  const auto folder = status->kind == FileKind::kFolder ? FindFolder(name) : std::nullopt;
  const auto children = folder ? folder->List() : std::vector<std::string>();
  if (children.empty()) co_yield Leaf{"", *status};
  for (const std::string& child : children) {
    for (const Leaf& leaf : folder->Leaves(child))
      co_yield Leaf{JoinPath(child, leaf.path), leaf.status};
  }
}

ErrnoOr<> Folder::TryRename(const std::string& name, const Folder& to, const std::string& to_name,
                            unsigned flags) const {
  const int result = Os::Get().Rename(descriptor_.get(), name.c_str(), to.descriptor_.get(),
                                      to_name.c_str(), flags);
  if (result != 0) return std::unexpected(errno);
  return {};
}

void Folder::Rename(const std::string& name, const Folder& to, const std::string& to_name) const {
  if (const auto renamed = TryRename(name, to, to_name); !renamed)
    FailSystem(renamed.error(), "publish", label_);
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
