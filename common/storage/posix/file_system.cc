// A path is confined to the roots in two steps. First Walk() resolves its links one by one. It
// looks only at names that are inside the roots or on the way to them, so its answer reveals
// nothing about the rest of the machine. Then the kernel opens the result, starting from the root's
// descriptor and following no link at all. If someone swaps in a link between the two steps, the
// open fails instead of leading outside.
#include "common/storage/posix/file_system.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/magic.h>
#include <sys/vfs.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/storage/posix/store.h"

namespace pdconv {
namespace {

constexpr int kMaxLinks = 40;

bool IsWithin(std::string_view path, std::string_view folder) {
  if (!path.starts_with(folder)) return false;
  return folder == "/" || path.size() == folder.size() || path[folder.size()] == '/';
}

// Returns an empty string if `path` is not a link.
std::string LinkTarget(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

}  // namespace

struct FileSystem::OpenRoot {
  std::string path;
  // Every path that is passed on the way to the root. Some of them may be links.
  std::vector<std::string> approach;
  // This is not open for an entry that Without() made, which denies access instead of granting it.
  Descriptor folder;
  bool writable = false;
};

struct FileSystem::Mount {
  std::string prefix;
  std::shared_ptr<Store> store;
  std::shared_ptr<const Mount> next;
};

FileSystem::FileSystem(const std::vector<Root>& roots) : roots_(std::make_shared<Roots>()) {
  for (const Root& root : roots) *this = With(root);
}

FileSystem FileSystem::With(const Root& root) const {
  const FileSystem everything;
  OpenRoot opened{.writable = root.writable};
  opened.path = everything.Walk(root.path, &opened.approach);
  opened.folder = everything.Open(root.path, O_PATH | O_DIRECTORY);
  return WithBoundary(std::move(opened));
}

FileSystem FileSystem::Without(std::string_view path) const {
  return WithBoundary({.path = FileSystem().Resolve(path)});
}

FileSystem FileSystem::Mounting(std::string prefix, std::shared_ptr<Store> store) const {
  FileSystem changed = *this;
  changed.mounts_ = std::make_shared<Mount>(std::move(prefix), std::move(store), mounts_);
  return changed;
}

Store* FileSystem::StoreOf(std::string_view path) const {
  for (const Mount* mount = mounts_.get(); mount != nullptr; mount = mount->next.get()) {
    if (mount->prefix.empty() || IsWithin(path, mount->prefix)) return mount->store.get();
  }
  return nullptr;
}

FileSystem FileSystem::WithBoundary(OpenRoot root) const {
  auto roots = std::make_shared<Roots>(*roots_);
  const auto outer = std::ranges::find_if(
      *roots, [&](const auto& other) { return other->path.size() <= root.path.size(); });
  roots->insert(outer, std::make_shared<OpenRoot>(std::move(root)));
  FileSystem changed = *this;
  changed.roots_ = std::move(roots);
  return changed;
}

FileSystem FileSystem::At(std::string_view working_directory) const {
  FileSystem moved = *this;
  if (!working_directory.empty()) moved.working_directory_ = Anchor(working_directory);
  return moved;
}

void FileSystem::CheckAccess(std::string_view path, Access access) const {
  if (StoreOf(path) != nullptr) {
    if (access == Access::kRead) return;
    Fail(ErrorKind::kDenied, "{} can only be read; write somewhere else", Quote(path));
  }
  if (roots_ != nullptr) RequireRoot(Resolve(path), path, access);
}

Descriptor FileSystem::Open(std::string_view path, int flags, Access access) const {
  auto file = TryOpen(path, flags, access);
  if (!file) FailSystem(file.error(), "open", path);
  return std::move(*file);
}

std::optional<FileStatus> FileSystem::Status(std::string_view path) const {
  if (Store* store = StoreOf(path)) return store->Status(path);
  const auto file = TryOpen(path, O_PATH, Access::kRead);
  if (file) return StatusOf(*file, path);
  if (file.error() != ENOENT && file.error() != ENOTDIR) FailSystem(file.error(), "open", path);
  return std::nullopt;
}

std::string FileSystem::ReadHead(std::string_view path, const FileStatus& status,
                                 uint64_t max_bytes) const {
  if (status.kind != FileKind::kFile) return "";
  if (Store* store = StoreOf(path)) return store->ReadHead(path, max_bytes);
  std::string head(std::min(status.size, max_bytes), '\0');
  Open(path, O_RDONLY).Read(0, std::as_writable_bytes(std::span(head)), path);
  return head;
}

std::vector<std::string> FileSystem::List(std::string_view path) const {
  if (Store* store = StoreOf(path)) return store->List(path);
  return ListFolder(Open(path, O_PATH | O_DIRECTORY), path);
}

std::string FileSystem::Resolve(std::string_view path) const {
  if (Store* store = StoreOf(path)) return store->Resolve(path);
  return Walk(path, nullptr);
}

std::string FileSystem::PathNamedIn(std::string_view folder, std::string_view name) const {
  if (!name.starts_with('/')) return JoinPath(folder, name);
  if (StoreOf(folder) != nullptr) {
    Refuse("it needs {}, which is outside its folder; name that by a relative path", Quote(name));
  }
  return std::string(name);
}

void FileSystem::ExpectHeads(std::string_view folder, std::span<const std::string> names,
                             uint64_t length) const {
  if (Store* store = StoreOf(folder)) store->ExpectHeads(folder, names, length);
}

void FileSystem::ExpectInputs(std::string_view folder, std::span<const std::string> names) const {
  if (Store* store = StoreOf(folder)) store->ExpectInputs(folder, names);
}

ErrnoOr<Descriptor> FileSystem::TryOpen(std::string_view path, int flags, Access access) const {
  if ((flags & O_PATH) == 0) flags |= O_NONBLOCK | O_NOCTTY;
  if (roots_ == nullptr) {
    return Descriptor::FromOpen(
        Os::Get().Open(AT_FDCWD, Anchor(path).c_str(), flags, /*beneath=*/false));
  }
  const std::string resolved = Resolve(path);
  const OpenRoot& root = RequireRoot(resolved, path, access);
  const std::string relative = "./" + resolved.substr(root.path.size());
  auto file = Descriptor::FromOpen(
      Os::Get().Open(root.folder.get(), relative.c_str(), flags, /*beneath=*/true));
  if (!file && (file.error() == ELOOP || file.error() == EXDEV)) {
    Fail(ErrorKind::kDenied, "a link in {} changed while it was being opened", Quote(path));
  }
  return file;
}

const FileSystem::OpenRoot* FileSystem::RootOf(std::string_view resolved) const {
  const auto root = std::ranges::find_if(
      *roots_, [&](const auto& candidate) { return IsWithin(resolved, candidate->path); });
  return root == roots_->end() || !(*root)->folder ? nullptr : root->get();
}

const FileSystem::OpenRoot& FileSystem::RequireRoot(std::string_view resolved,
                                                    std::string_view path, Access access) const {
  const OpenRoot* root = RootOf(resolved);
  if (root == nullptr) {
    Fail(ErrorKind::kDenied,
         "{} leads outside the daemon's roots; use a path inside one, or add a --root",
         Quote(path));
  }
  if (access == Access::kWrite && !root->writable) {
    Fail(ErrorKind::kDenied, "{} is in a read-only root; write to another root", Quote(path));
  }
  return *root;
}

bool FileSystem::MayLookAt(std::string_view resolved) const {
  if (roots_ == nullptr || RootOf(resolved) != nullptr) return true;
  return std::ranges::any_of(
      *roots_, [&](const auto& root) { return std::ranges::contains(root->approach, resolved); });
}

std::string FileSystem::Walk(std::string_view path, std::vector<std::string>* visited) const {
  std::string rest = Anchor(path);
  std::string resolved = rest.front() == '/' ? "/" : std::filesystem::current_path().string();
  for (int links = 0; !rest.empty();) {
    const std::string part = rest.substr(0, rest.find('/'));
    rest.erase(0, part.size() + 1);
    if (part == "..") resolved = ParentPath(resolved);
    if (part.empty() || part == "." || part == "..") continue;

    std::string next = JoinPath(resolved, part);
    if (visited != nullptr) visited->push_back(next);
    const std::string target = MayLookAt(next) ? LinkTarget(next) : "";
    if (target.empty()) {
      resolved = std::move(next);
      continue;
    }
    if (++links > kMaxLinks) FailSystem(ELOOP, "open", path);
    if (target.front() == '/') resolved = "/";
    rest.insert(0, target + "/");
  }
  return resolved;
}

std::string FileSystem::Anchor(std::string_view path) const {
  if (path.empty() || path.contains('\0')) {
    Refuse("{} is not a path; name a file or folder", Quote(path));
  }
  if (path.size() >= PATH_MAX) FailSystem(ENAMETOOLONG, "open", path.substr(0, NAME_MAX));
  const bool relative = path.front() != '/' && !working_directory_.empty();
  return relative ? JoinPath(working_directory_, path) : std::string(path);
}

FileStatus StatusOf(const Descriptor& file, std::string_view path) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) FailSystem(errno, "examine", path);
  FileKind kind = FileKind::kOther;
  if (S_ISREG(status.st_mode)) kind = FileKind::kFile;
  if (S_ISDIR(status.st_mode)) kind = FileKind::kFolder;
  return {kind,
          status.st_dev,
          status.st_ino,
          static_cast<uint64_t>(status.st_size),
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
          status.st_uid,
          status.st_mode & ALLPERMS};
}

bool IsOnLocalFileSystem(const Descriptor& file) {
  static constexpr uint32_t kZfsMagic = 0x2fc12fc1;
  static constexpr std::array<uint32_t, 7> kLocal = {
      EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
      TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, kZfsMagic};
  struct statfs status{};
  return fstatfs(file.get(), &status) == 0 &&
         std::ranges::contains(kLocal, static_cast<uint32_t>(status.f_type));
}

std::vector<std::string> ListFolder(const Descriptor& folder, std::string_view path) {
  const int number = Os::Get().Open(folder.get(), ".", O_RDONLY | O_DIRECTORY, /*beneath=*/false);
  if (number < 0) FailSystem(errno, "list", path);
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(number), closedir);
  if (stream == nullptr) FailSystem(errno, "list", path);
  std::vector<std::string> names;
  for (;;) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) FailSystem(errno, "list", path);
  std::ranges::sort(names);
  return names;
}

}  // namespace pdconv
