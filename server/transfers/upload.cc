#include "server/transfers/upload.h"

#include <fcntl.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <filesystem>
#include <format>

#include "common/base/text.h"
#include "common/job/files.h"
#include "proto/rpc/conventions.h"
#include "proto/rpc/errors.h"
#include "server/support/files.h"

namespace pdconv::server {
namespace {

constexpr size_t kMaxUploadIdBytes = 64;
// An upload is committed this often, so a crash makes a client send at most this much again.
constexpr uint64_t kCommitBytes = 128 * kMiB;

[[noreturn]] void FailNoUpload(const std::string& id) {
  throw rpc::StatusError(
      grpc::NOT_FOUND,
      std::format("there is no upload {}; it may have expired, so upload it again", Quote(id)));
}

std::optional<v1::Upload> LoadRecord(const Transfer& transfer) {
  const std::string path = transfer.folder() + "/record";
  if (!std::filesystem::exists(path)) return std::nullopt;
  v1::Upload upload;
  if (!upload.ParseFromFileDescriptor(FileSystem().Open(path, O_RDONLY).get())) return std::nullopt;
  return upload;
}

void SaveRecord(const Transfer& transfer, const v1::Upload& upload) {
  ReplacePrivateFile(transfer.folder() + "/record", upload.SerializeAsString());
}

v1::Upload RequireRecord(const std::shared_ptr<Transfer>& transfer, const std::string& id) {
  const auto upload = transfer ? LoadRecord(*transfer) : std::nullopt;
  if (!upload) FailNoUpload(id);
  return *upload;
}

WriterClaim ClaimWriting(Transfer* transfer, const std::string& id) {
  if (transfer == nullptr) FailNoUpload(id);
  WriterClaim claim = transfer->TryClaim();
  if (!claim) {
    Fail(ErrorKind::kRetry, "another call is writing the upload {}; try again once it has ended",
         Quote(id));
  }
  return claim;
}

// Unless it resumes a file, it makes the file and the folders above it.
Descriptor OpenUploadedFile(const std::string& path, bool resume) {
  if (!resume) MakePrivateFolder(ParentPath(path));
  return FileSystem().Open(path, O_WRONLY | (resume ? 0 : O_CREAT | O_TRUNC), Access::kWrite);
}

}  // namespace

std::string UploadName(const std::string& id) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  if (id.empty() || id.size() > kMaxUploadIdBytes || !std::ranges::all_of(id, allowed)) {
    Fail(ErrorKind::kUsage, "the upload id {} must be 1 to {} letters, digits and '-'", Quote(id),
         kMaxUploadIdBytes);
  }
  return kUploadNames + id;
}

bool HasUploadRecord(const Transfer& transfer) { return LoadRecord(transfer).has_value(); }

v1::Upload StartUpload(TransferSpace& space, const v1::StartUploadRequest& request) {
  const std::string& id = request.upload_id();
  if (request.file_count() == 0) Fail(ErrorKind::kUsage, "an upload needs at least one file");
  const auto transfer = space.FindOrCreate(UploadName(id));
  if (!LoadRecord(*transfer)) {
    const auto claim = ClaimWriting(transfer.get(), id);
    if (!LoadRecord(*transfer)) {
      space.Reserve(*transfer, request.size(), request.file_count());
      v1::Upload fresh;
      fresh.set_upload_id(id);
      fresh.set_size(request.size());
      fresh.set_file_count(request.file_count());
      fresh.mutable_next();
      SaveRecord(*transfer, fresh);
    }
  }
  v1::Upload upload = RequireRecord(transfer, id);
  if (upload.size() != request.size() || upload.file_count() != request.file_count()) {
    Refuse("the upload {} exists, with {} in {}; use another id", Quote(id),
           Count(upload.size(), "byte"), Count(upload.file_count(), "file"));
  }
  transfer->unwanted = false;
  return upload;
}

void DeleteUpload(TransferSpace& space, const std::string& id) { space.Delete(UploadName(id)); }

CompleteUpload FindCompleteUpload(TransferSpace& space, const std::string& id) {
  auto transfer = space.Find(UploadName(id));
  const v1::Upload record = RequireRecord(transfer, id);
  if (!record.complete()) {
    Refuse("the upload {} is not complete; send the rest first", Quote(id));
  }
  return {std::move(transfer), record.size()};
}

UploadWriter::UploadWriter(TransferSpace& space, const std::string& id)
    : transfer_(space.Find(UploadName(id))),
      claim_(ClaimWriting(transfer_.get(), id)),
      saved_(RequireRecord(transfer_, id)),
      state_(saved_),
      writer_(rpc::kMaxChunkBytes, /*buffer_count=*/1) {
  // A daemon that restarts reserves only the bytes that had arrived, so the rest is reserved again.
  space.Reserve(*transfer_, state_.size(), state_.file_count());
}

void UploadWriter::Append(const v1::Chunk& chunk) {
  CheckFits(chunk);
  if (Crc32(state_.crc32(), std::as_bytes(std::span(chunk.data()))) != chunk.crc32()) {
    throw rpc::StatusError(
        grpc::DATA_LOSS,
        std::format("{} fails its checksum at byte {}: it was damaged on the way, or has changed "
                    "since the upload began",
                    Quote(chunk.path()), chunk.position().offset()));
  }
  try {
    Store(chunk);
  } catch (...) {
    // The failure may be that of an earlier write, so nothing since the last commit is trusted.
    writer_.Abandon();
    file_.reset();
    state_ = saved_;
    throw;
  }
  if (state_.committed_bytes() - saved_.committed_bytes() >= kCommitBytes) Commit();
}

void UploadWriter::CheckFits(const v1::Chunk& chunk) const {
  const v1::Position& at = chunk.position();
  const v1::Position& next = state_.next();
  if (at.file_index() != next.file_index() || at.offset() != next.offset()) {
    Fail(ErrorKind::kRetry, "the upload {} goes on at byte {} of file {}; resume from there",
         Quote(state_.upload_id()), next.offset(), next.file_index());
  }
  CheckTransferPath(chunk.path());
  if (chunk.data().size() > rpc::kMaxChunkBytes) {
    Fail(ErrorKind::kUsage, "a chunk holds at most {}", FormatSize(rpc::kMaxChunkBytes));
  }
  const uint64_t room = state_.size() - state_.committed_bytes() + at.offset();
  if (at.file_index() >= state_.file_count() || chunk.file_size() > room ||
      at.offset() + chunk.data().size() > chunk.file_size()) {
    Fail(ErrorKind::kUsage, "{} goes past what was declared for it or for the upload {}",
         Quote(chunk.path()), Quote(state_.upload_id()));
  }
}

void UploadWriter::Store(const v1::Chunk& chunk) {
  const std::string path = JoinPath(transfer_->files(), chunk.path());
  const uint64_t offset = chunk.position().offset();
  if (!file_ || offset == 0) {
    writer_.Abandon();
    file_.emplace(OpenUploadedFile(path, /*resume=*/offset != 0), chunk.file_size(), path);
    writer_.Begin(*file_, offset);
  }
  if (file_->path() != path || file_->size() != chunk.file_size()) {
    Fail(ErrorKind::kUsage, "{} is not the file that the upload {} was in the middle of",
         Quote(chunk.path()), Quote(state_.upload_id()));
  }
  writer_.Append(chunk.data());

  v1::Position& next = *state_.mutable_next();
  next.set_offset(offset + chunk.data().size());
  state_.set_committed_bytes(state_.committed_bytes() + chunk.data().size());
  state_.set_crc32(chunk.crc32());
  if (next.offset() == chunk.file_size()) {
    writer_.Flush();
    file_->Release().Close(path);
    file_.reset();
    next.set_file_index(next.file_index() + 1);
    next.set_offset(0);
  }
}

v1::Upload UploadWriter::Commit() {
  if (state_.SerializeAsString() == saved_.SerializeAsString()) return saved_;
  // If anything below fails, the upload stays at its last commit, because a sync that
  // failed once cannot be trusted the second time.
  v1::Upload reached = std::exchange(state_, saved_);
  writer_.Flush();
  // Syncing the whole file system takes one call, however many files and folders were written.
  const Descriptor folder = FileSystem().Open(transfer_->folder(), O_RDONLY | O_DIRECTORY);
  if (Os::Get().SyncFileSystem(folder.get()) != 0) FailSystem(errno, "sync", transfer_->folder());
  if (reached.next().file_index() == reached.file_count()) {
    CheckWhole();
    reached.set_complete(true);
  }
  SaveRecord(*transfer_, reached);
  return saved_ = state_ = reached;
}

// The totals differ from what was declared if a path was sent twice, or if an earlier attempt left
// files under other names.
void UploadWriter::CheckWhole() {
  uint64_t count = 0;
  uint64_t size = 0;
  for (const WalkedFile& file : WalkFiles(transfer_->files())) {
    ++count;
    size += file.status.size;
  }
  if (size == state_.size() && count == state_.file_count()) return;
  transfer_->unwanted = true;
  Fail(ErrorKind::kUsage, "the upload {} came to {} in {}, which is not what was declared",
       Quote(state_.upload_id()), Count(size, "byte"), Count(count, "file"));
}

}  // namespace pdconv::server
