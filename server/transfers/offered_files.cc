#include "server/transfers/offered_files.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cerrno>
#include <format>
#include <ranges>
#include <utility>

#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "proto/rpc/conventions.h"
#include "server/transfers/upload.h"

namespace pdconv::server {
namespace {

// A mounted path is the prefix, one of these four folders, and then the caller's path. The folder
// says whether the job needs the whole file, and whether the caller's path is absolute. So the
// paths that a reader derives from a checkpoint's own, such as its shards', inherit both.
struct MountedFolder {
  std::string_view name;
  bool is_needed_whole;
  bool is_absolute;
};
constexpr MountedFolder kMountedFolders[] = {{"/whole-here", true, false},
                                             {"/whole-root", true, true},
                                             {"/parts-here", false, false},
                                             {"/parts-root", false, true}};

// An upload moves about one chunk in each round trip. These allow the headers a few round trips,
// and about 3% more of the time that the upload will take.
constexpr uint64_t kFreeRoundTrips = 8;
constexpr uint64_t kBytesPerRoundTrip = 32 * rpc::kMaxChunkBytes;

// A file's name in an upload. It changes with the file, so a stale upload is never taken for it.
std::string UploadPathOf(const std::string& caller_path, const FileStatus& status) {
  return Digest()
      .Add(caller_path)
      .Add(status.inode)
      .Add(status.size)
      .Add(status.modified_ns)
      .Text();
}

}  // namespace

// One of the caller's files, read from an upload if one has it, and otherwise from the log.
class OfferedFiles::File final : public OpenedFile {
 public:
  File(std::shared_ptr<OfferedFiles> files, std::string_view path, InputsByPath::value_type& input)
      : files_(std::move(files)), path_(path), input_(input) {
    const Transfer* upload = input.second.upload;
    if (upload == nullptr) return;
    uploaded_.emplace(FileSystem(), JoinPath(upload->files(), UploadPathOf(input.first, status())));
    if (uploaded_->size() != size()) FailChanged(path_);
  }

  const std::string& path() const override { return path_; }
  const FileStatus& status() const override { return input_.second.status; }
  // The daemon's copy never changes.
  void CheckUnchanged() const override {}

  uint64_t size() const override { return status().size; }
  void Read(uint64_t offset, std::span<std::byte> out) const override {
    if (uploaded_) return uploaded_->Read(offset, out);
    files_->ReadRange(input_.first, input_.second, offset, out);
  }
  bool VisitMapped(uint64_t offset, uint64_t length, const Visitor& visit) const override {
    return uploaded_ && uploaded_->VisitMapped(offset, length, visit);
  }
  void Prefetch(uint64_t offset, uint64_t length) const override {
    if (uploaded_) uploaded_->Prefetch(offset, length);
  }

 private:
  std::shared_ptr<OfferedFiles> files_;
  std::string path_;
  InputsByPath::value_type& input_;
  std::optional<InputFile> uploaded_;
};

OfferedFiles::OfferedFiles(TransferSpace& space, std::unique_ptr<OfferLog> log,
                           const std::vector<std::string>& upload_ids, Ask ask)
    : log_(std::move(log)), ask_(std::move(ask)), prefix_("/offer-" + log_->id()) {
  for (const std::string& id : upload_ids) {
    const CompleteUpload upload = FindCompleteUpload(space, id);
    uploads_.push_back(upload.transfer);
    uploaded_bytes_ += upload.size;
  }
}

std::string OfferedFiles::MountedPath(std::string_view path, InputRole role) const {
  const bool is_absolute = path.starts_with('/');
  const auto* folder = std::ranges::find_if(kMountedFolders, [&](const MountedFolder& candidate) {
    return candidate.is_needed_whole == (role != InputRole::kTarget) &&
           candidate.is_absolute == is_absolute;
  });
  return std::format("{}{}{}{}", prefix_, folder->name, is_absolute ? "" : "/", path);
}

void OfferedFiles::RestoreCallerPaths(std::string& text) const {
  for (const MountedFolder& folder : kMountedFolders) {
    const std::string mounted = prefix_ + std::string(folder.name);
    boost::replace_all(text, mounted + "/", folder.is_absolute ? "/" : "");
    boost::replace_all(text, mounted, folder.is_absolute ? "/" : ".");
  }
}

OfferedFiles::Location OfferedFiles::Locate(std::string_view path) const {
  if (path.contains('\0')) Refuse("{} is not a path; name a file or folder", Quote(path));
  for (const MountedFolder& folder : kMountedFolders) {
    if (!path.starts_with(prefix_) || !path.substr(prefix_.size()).starts_with(folder.name))
      continue;
    const std::string_view rest = path.substr(prefix_.size() + folder.name.size());
    return {rpc::NormalPath(std::format("{}{}", folder.is_absolute ? "/" : ".", rest)),
            folder.is_needed_whole};
  }
  return {rpc::NormalPath(path)};
}

OfferIndex& OfferedFiles::index() { return index_ ? *index_ : index_.emplace(*log_); }

void OfferedFiles::AskAndIndex(std::span<const v1::FileQuestion> questions) {
  if (questions.empty()) return;
  if (!ask_) {
    Refuse("the job needs more of {} than was offered for it; send the command again",
           Quote(questions.front().path()));
  }
  ask_(questions);
  try {
    index().CatchUp();
  } catch (...) {
    // A plan that runs out of memory is started again, and must not find a half-built index.
    index_.reset();
    throw;
  }
}

void OfferedFiles::Examine(const std::vector<std::string>& paths) {
  std::vector<v1::FileQuestion> questions;
  for (const std::string& path : paths) {
    const std::string caller_path = Locate(path).path;
    if (index().FindInfo(caller_path) != nullptr) continue;
    questions.push_back(MakeQuestion(v1::FileQuestion::STATUS, caller_path));
  }
  AskAndIndex(questions);
}

const OfferIndex::Info& OfferedFiles::InfoAt(const std::string& caller_path) {
  if (const OfferIndex::Info* known = index().FindInfo(caller_path)) return *known;
  AskAndIndex({{MakeQuestion(v1::FileQuestion::STATUS, caller_path)}});
  return *index().FindInfo(caller_path);
}

v1::FileInfo::Kind OfferedFiles::KindOf(std::string_view path) {
  return InfoAt(Locate(path).path).kind;
}

std::optional<FileStatus> OfferedFiles::Status(std::string_view path) {
  const OfferIndex::Info& info = InfoAt(Locate(path).path);
  if (info.kind == v1::FileInfo::UNREACHABLE) FailSystem(EACCES, "open", path);
  return info.kind == v1::FileInfo::ABSENT ? std::nullopt : std::optional(info.status);
}

std::vector<std::string> OfferedFiles::List(std::string_view path) {
  const std::string caller_path = Locate(path).path;
  if (index().FindEntries(caller_path) == nullptr) {
    AskAndIndex({{MakeQuestion(v1::FileQuestion::LIST, caller_path)}});
  }
  return *index().FindEntries(caller_path) | std::views::transform(&OfferIndex::Entry::name) |
         std::ranges::to<std::vector>();
}

std::string OfferedFiles::Resolve(std::string_view path) {
  const Location location = Locate(path);
  if (index().FindRealPath(location.path) == nullptr) {
    AskAndIndex({{MakeQuestion(v1::FileQuestion::STATUS, location.path)}});
  }
  const std::string& real_path = *index().FindRealPath(location.path);
  if (real_path.empty()) return std::string(path);
  return MountedPath(real_path,
                     location.is_needed_whole ? InputRole::kCheckpoint : InputRole::kTarget);
}

FileStatus OfferedFiles::RegularFileAt(std::string_view path) {
  const std::optional<FileStatus> status = Status(path);
  if (!status) FailSystem(ENOENT, "open", path);
  CheckIsRegularFile(*status, path);
  return *status;
}

// The file may have nothing to do with the checkpoint, so not one byte more is asked for.
std::string OfferedFiles::ReadHead(std::string_view path, uint64_t length) {
  const std::string caller_path = Locate(path).path;
  std::string head(std::min(length, RegularFileAt(path).size), '\0');
  std::vector<v1::FileQuestion> questions;
  index().AddMissing(caller_path, 0, head.size(), questions);
  AskAndIndex(questions);
  index().Read(caller_path, 0, std::as_writable_bytes(std::span(head)));
  return head;
}

void OfferedFiles::ExpectHeads(std::string_view folder, std::span<const std::string> names,
                               uint64_t length) {
  if (!ask_) return;
  std::vector<v1::FileQuestion> questions;
  for (const std::string& name : names) {
    const std::string caller_path = Locate(JoinPath(folder, name)).path;
    const OfferIndex::Info& info = InfoAt(caller_path);
    if (info.kind != v1::FileInfo::FILE) continue;
    index().AddMissing(caller_path, 0, std::min(length, info.status.size), questions);
  }
  AskAndIndex(questions);
}

void OfferedFiles::ExpectInputs(std::string_view folder, std::span<const std::string> names) {
  if (!ask_) return;
  std::vector<std::string> paths;
  for (const std::string& name : names) {
    if (!name.starts_with('/')) paths.push_back(JoinPath(folder, name));
  }
  Examine(paths);
  std::vector<v1::FileQuestion> questions;
  for (const std::string& path : paths) {
    const Location location = Locate(path);
    const OfferIndex::Info& info = InfoAt(location.path);
    if (info.kind != v1::FileInfo::FILE) continue;
    NoteInput(location, info.status);
    if (location.is_needed_whole) continue;
    index().AddMissing(location.path, 0, std::min(kLeastReadAhead, info.status.size), questions);
  }
  AskAndIndex(questions);
}

std::shared_ptr<const OpenedFile> OfferedFiles::Open(std::string_view path) {
  return std::make_shared<File>(shared_from_this(), path,
                                NoteInput(Locate(path), RegularFileAt(path)));
}

void OfferedFiles::RequireWhole(std::string_view path) {
  NoteInput({Locate(path).path, /*is_needed_whole=*/true}, RegularFileAt(path));
}

OfferedFiles::InputsByPath::value_type& OfferedFiles::NoteInput(const Location& location,
                                                                const FileStatus& status) {
  auto noted = inputs_.find(location.path);
  if (noted == inputs_.end()) {
    const std::string name = UploadPathOf(location.path, status);
    const auto found = std::ranges::find_if(uploads_, [&](const auto& transfer) {
      return FileSystem().Status(JoinPath(transfer->files(), name)).has_value();
    });
    const Transfer* upload = found == uploads_.end() ? nullptr : found->get();
    noted = inputs_.emplace(location.path, Input{.status = status, .upload = upload}).first;
  }
  Input& input = noted->second;
  if (location.is_needed_whole && input.upload == nullptr && !input.is_wanted_whole) {
    input.is_wanted_whole = true;
    wanted_bytes_ += status.size;
  }
  return *noted;
}

// In a job, many threads come here at once. They change nothing, because nothing is missing then.
void OfferedFiles::ReadRange(const std::string& caller_path, Input& input, uint64_t offset,
                             std::span<std::byte> out) {
  std::vector<v1::FileQuestion> questions;
  index().AddMissing(caller_path, offset, offset + out.size(), questions);
  if (ask_) input.read_ahead.Note({offset, offset + out.size()});
  if (ask_ && !questions.empty()) {
    const ReadAhead::Range missing = {questions.front().offset(), offset + out.size()};
    questions.clear();
    for (const auto [begin, end] :
         input.read_ahead.Plan(missing, input.status.size, input.is_wanted_whole)) {
      if (input.is_wanted_whole) SpendRoundTrips(CeilDiv(end - begin, rpc::kMaxChunkBytes));
      index().AddMissing(caller_path, begin, end, questions);
    }
  }
  AskAndIndex(questions);
  index().Read(caller_path, offset, out);
}

void OfferedFiles::SpendRoundTrips(uint64_t count) {
  // The allowance doubles with each round, so that a checkpoint whose files come to light one by
  // one still takes few rounds.
  const uint64_t allowed = (kFreeRoundTrips + wanted_bytes_ / kBytesPerRoundTrip)
                           << std::min<size_t>(uploads_.size(), 20);
  round_trips_ += count;
  if (round_trips_ <= allowed) return;
  broke_off_ = true;
  Fail(ErrorKind::kCancelled, "planning goes on after an upload");
}

bool OfferedFiles::IsWholeInLog(const std::string& caller_path, const Input& input) {
  // The file may be huge, so it is looked at a chunk at a time, and only up to the first gap.
  for (uint64_t at = 0; at < input.status.size; at += rpc::kMaxChunkBytes) {
    std::vector<v1::FileQuestion> missing;
    index().AddMissing(caller_path, at,
                       std::min<uint64_t>(input.status.size, at + rpc::kMaxChunkBytes), missing);
    if (!missing.empty()) return false;
  }
  return true;
}

std::generator<v1::OfferedInput> OfferedFiles::OpenedInputs() {
  for (const auto& [path, input] : inputs_) {
    v1::OfferedInput opened;
    opened.set_path(path);
    if (input.is_wanted_whole && !IsWholeInLog(path, input)) {
      opened.set_upload_path(UploadPathOf(path, input.status));
    }
    co_yield std::move(opened);
  }
}

}  // namespace pdconv::server
