#include "common/storage/publishing/destination.h"

#include <fcntl.h>

#include <cerrno>
#include <climits>
#include <format>
#include <map>

#include "common/base/text.h"
#include "common/storage/posix/spool_file.h"
#include "common/storage/publishing/marks.h"

namespace pdconv {

Destination::Destination(FileSystem files, std::string_view path)
    : files_(std::move(files)), path_(path) {
  files_.CheckAccess(path, Access::kWrite);
  const std::string resolved = files_.Resolve(path);
  parent_path_ = ParentPath(resolved);
  name_ = BaseName(resolved);
  if (name_.size() > NAME_MAX) FailSystem(ENAMETOOLONG, "create", path);
  if (name_.empty()) Refuse("the output cannot be '/'; name a file or folder");
  WithContext([&] { return std::format("{} is staged in the folder above it", Quote(path)); },
              [&] { files_.CheckAccess(parent_path_, Access::kWrite); });
}

std::optional<Folder> Destination::FindParent() const {
  if (!files_.Status(parent_path_)) return std::nullopt;
  return OpenFolder(parent_path_);
}

Folder Destination::MakeParent() const {
  std::vector<std::string> missing;
  std::string existing = parent_path_;
  for (; !files_.Status(existing); existing = ParentPath(existing)) {
    missing.push_back(BaseName(existing));
  }
  Folder folder = OpenFolder(existing);
  for (; !missing.empty(); missing.pop_back()) {
    Folder made = folder.MakeFolder(missing.back());
    folder.Sync();
    folder = std::move(made);
  }
  return folder;
}

std::shared_ptr<Spool> Destination::TryMakeSpool() const {
  const auto parent = FindParent();
  if (!parent) return nullptr;
  auto file = parent->TryOpen(".", O_RDWR | O_TMPFILE);
  return file ? std::make_shared<SpoolFile>(std::move(*file), path_) : nullptr;
}

void Destination::CheckApartFrom(const Inputs& inputs) const {
  const auto parent = FindParent();
  if (!parent || !parent->Status(name_)) return;
  std::map<std::pair<uint64_t, uint64_t>, std::string_view> input_paths;
  for (const Inputs::Opened& input : inputs.opened()) {
    input_paths.emplace(std::pair(input.status.device, input.status.inode), input.path);
  }
  for (const auto& [leaf, status] : parent->Leaves(name_)) {
    const auto input = input_paths.find({status.device, status.inode});
    if (input == input_paths.end()) continue;
    Refuse("the output {} {} the input {}; choose another output", Quote(path_),
           leaf.empty() ? "is" : "holds", Quote(input->second));
  }
}

std::optional<FileStatus> Destination::CheckReplaceable(bool is_folder, bool overwrite) const {
  const auto parent = FindParent();
  const auto status = parent ? parent->Status(name_) : std::nullopt;
  if (!status) return status;
  if (status->kind != (is_folder ? FileKind::kFolder : FileKind::kFile)) {
    Refuse("the output is a {0}, but {1} exists and is not a {0}; choose another output",
           is_folder ? "folder" : "regular file", Quote(path_));
  }
  if (is_folder) {
    if (status->device != StatusOf(parent->descriptor(), path_).device) {
      Refuse("{} is a mount point, which cannot be replaced at once; name a folder inside it",
             Quote(path_));
    }
    if (ListFolder(parent->Open(name_, O_PATH), path_).empty()) return status;
  }
  if (!overwrite) {
    Refuse("{} exists; choose another output, or add --overwrite to replace it", Quote(path_));
  }
  if (is_folder) CheckOnlyOurs(*parent);
  return status;
}

bool Destination::IsCurrent(std::string_view fingerprint, size_t file_count) const {
  const auto parent = FindParent();
  if (!parent) return false;
  const Marks marks(*parent, name_);
  size_t current = 0;
  for (const auto& [leaf, status] : parent->Leaves(name_)) {
    if (status.kind == FileKind::kFile && marks.IsCurrent(leaf, status, fingerprint)) ++current;
  }
  return current == file_count;
}

std::string Destination::Id() const {
  const auto parent = FindParent();
  return parent ? OutputId(*parent, name_) : "";
}

void Destination::CheckOnlyOurs(const Folder& parent) const {
  const Marks marks(parent, name_);
  for (const auto& [leaf, status] : parent.Leaves(name_)) {
    if (status.kind == FileKind::kFile && marks.IsOurs(leaf)) continue;
    Refuse(
        "{} holds {}, which pdconv did not write there, and --overwrite replaces only an earlier "
        "output; move it away or choose another output",
        Quote(path_), Quote(leaf));
  }
}

Folder Destination::OpenFolder(const std::string& path) const {
  return {WithContext([&] { return std::format("cannot write {}", Quote(path_)); },
                      [&] { return files_.Open(path, O_RDONLY | O_DIRECTORY, Access::kWrite); }),
          path_};
}

std::string OutputId(const Folder& parent, const std::string& name) {
  const auto status = parent.Status(name);
  if (!status) return "";
  if (status->kind != FileKind::kFolder) {
    return std::format("{:x}-{:x}", status->inode, status->modified_ns);
  }
  // Some file systems change a folder's time when it is renamed, so the ID of a folder is that of
  // its first file.
  const auto folder = parent.FindFolder(name);
  const auto children = folder ? folder->List() : std::vector<std::string>();
  return children.empty() ? "" : OutputId(*folder, children.front());
}

}  // namespace pdconv
