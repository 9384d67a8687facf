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
// The most that a crash makes a client send again.
constexpr uint64_t kCommitBytes = 128 * kMiB;

std::string UploadName(const std::string& id) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  if (id.empty() || id.size() > kMaxUploadIdBytes || !std::ranges::all_of(id, allowed)) {
    Fail(ErrorKind::kUsage, "the upload id {} must be 1 to {} letters, digits and '-'", Quote(id),
         kMaxUploadIdBytes);
  }
  return kUploadNames + id;
}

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
  const std::string path = transfer.folder() + "/record";
  const std::string draft = path + ".new";
  const std::string bytes = upload.SerializeAsString();
  std::filesystem::remove(draft);
  const Descriptor file = OpenPrivateFile(draft);
  file.Write(0, std::as_bytes(std::span(bytes)), draft);
  file.Sync(draft);
  std::filesystem::rename(draft, path);
  SyncFolder(transfer.folder());
}

v1::Upload RequireRecord(const std::shared_ptr<Transfer>& transfer, const std::string& id) {
  const auto upload = transfer ? LoadRecord(*transfer) : std::nullopt;
  if (!upload) FailNoUpload(id);
  return *upload;
}

std::unique_ptr<Transfer, void (*)(Transfer*)> ClaimWriting(Transfer* transfer,
                                                            const std::string& id) {
  if (transfer == nullptr) FailNoUpload(id);
  if (transfer->has_writer.exchange(true)) {
    Fail(ErrorKind::kRetry, "another call is writing the upload {}; try again once it has ended",
         Quote(id));
  }
  return {transfer, [](Transfer* claimed) { claimed->has_writer = false; }};
}

}  // namespace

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

std::shared_ptr<Transfer> HoldCompleteUpload(TransferSpace& space, const std::string& id) {
  auto transfer = space.Find(UploadName(id));
  if (!RequireRecord(transfer, id).complete()) {
    Refuse("the upload {} is not complete; send the rest first", Quote(id));
  }
  return transfer;
}

UploadWriter::UploadWriter(TransferSpace& space, const std::string& id)
    : transfer_(space.Find(UploadName(id))),
      claim_(ClaimWriting(transfer_.get(), id)),
      saved_(RequireRecord(transfer_, id)),
      state_(saved_) {
  // After a restart, only what had arrived is reserved.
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
    // A write can fail late, so nothing since the last commit can be trusted.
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
  if (!file_ || offset == 0) file_.emplace(path, chunk.file_size(), /*resume=*/offset != 0);
  if (file_->path() != path || file_->size() != chunk.file_size()) {
    Fail(ErrorKind::kUsage, "{} is not the file that the upload {} was in the middle of",
         Quote(chunk.path()), Quote(state_.upload_id()));
  }
  file_->Write(offset, chunk.data());

  v1::Position& next = *state_.mutable_next();
  next.set_offset(offset + chunk.data().size());
  state_.set_committed_bytes(state_.committed_bytes() + chunk.data().size());
  state_.set_crc32(chunk.crc32());
  if (next.offset() == chunk.file_size()) {
    file_->Close();
    file_.reset();
    next.set_file_index(next.file_index() + 1);
    next.set_offset(0);
  }
}

v1::Upload UploadWriter::Commit() {
  if (state_.SerializeAsString() == saved_.SerializeAsString()) return saved_;
  // If anything below fails, the upload stays at its last commit: a failed sync is not retried.
  v1::Upload reached = std::exchange(state_, saved_);
  if (file_) file_->Flush();
  // One call covers any number of files and folders.
  const Descriptor folder = FileSystem().Open(transfer_->folder(), O_RDONLY | O_DIRECTORY);
  if (Os::Get().SyncFileSystem(folder.get()) != 0) FailSystem(errno, "sync", transfer_->folder());
  if (reached.next().file_index() == reached.file_count()) {
    CheckWhole();
    reached.set_complete(true);
  }
  SaveRecord(*transfer_, reached);
  return saved_ = state_ = reached;
}

// Finds a path that came twice, and files left by an attempt that had other names.
void UploadWriter::CheckWhole() {
  const auto [count, size] = TotalsBelow(transfer_->files());
  if (size == state_.size() && count == state_.file_count()) return;
  transfer_->unwanted = true;
  Fail(ErrorKind::kUsage, "the upload {} came to {} in {}, which is not what was declared",
       Quote(state_.upload_id()), Count(size, "byte"), Count(count, "file"));
}

}  // namespace pdconv::server
