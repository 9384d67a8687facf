#include "server/transfers/download.h"

#include <fcntl.h>

#include <algorithm>
#include <span>

#include "common/io/checksum.h"
#include "common/io/file_system.h"
#include "proto/rpc/conventions.h"
#include "proto/rpc/errors.h"

namespace pdconv::server {

std::string DownloadName(const std::string& job_id) { return "download-" + job_id; }

DownloadReader::DownloadReader(TransferSpace& space, const v1::Job& job)
    : transfer_(space.Find(DownloadName(job.id()))) {
  if (job.state() != v1::Job::SUCCEEDED) {
    Refuse("job {} has not succeeded, so it has nothing to download", job.id());
  }
  if (!transfer_) {
    throw rpc::StatusError(
        grpc::NOT_FOUND,
        fmt::format("job {} has no download: it made none, or that was deleted or has expired",
                    job.id()));
  }
  files_ = FilesBelow(transfer_->files());
  for (const StoredFile& file : files_) response_.set_size(response_.size() + file.size);
  response_.set_file_count(static_cast<uint32_t>(files_.size()));
}

void DownloadReader::SkipTo(const v1::Position& start, const Cancellation& cancellation) {
  const uint32_t index = start.file_index();
  const uint64_t size = index < files_.size() ? files_[index].size : 0;
  if (index > files_.size() || (start.offset() != 0 && start.offset() >= size)) {
    Fail(ErrorKind::kUsage, "the download has no byte {} in file {}; start from its beginning",
         start.offset(), index);
  }
  std::string& bytes = *response_.mutable_chunk()->mutable_data();
  while (index_ < index || offset_ < start.offset()) {
    cancellation.Check();
    ReadInto(bytes, index_ < index ? files_[index_].size : start.offset());
  }
}

const v1::DownloadResponse& DownloadReader::Next() {
  const StoredFile& file = files_[index_];
  v1::Chunk& chunk = *response_.mutable_chunk();
  chunk.mutable_position()->set_file_index(index_);
  chunk.mutable_position()->set_offset(offset_);
  chunk.set_path(file.path);
  chunk.set_file_size(file.size);
  ReadInto(*chunk.mutable_data(), file.size);
  chunk.set_crc32(crc_);
  return response_;
}

void DownloadReader::ReadInto(std::string& bytes, uint64_t end) {
  const StoredFile& file = files_[index_];
  if (offset_ == 0) {
    file_ = FileSystem().Open(JoinPath(transfer_->files(), file.path), O_RDONLY);
    posix_fadvise(file_.get(), 0, 0, POSIX_FADV_SEQUENTIAL);
  }
  bytes.resize(std::min<uint64_t>(rpc::kMaxChunkBytes, end - offset_));
  const auto span = std::as_writable_bytes(std::span(bytes));
  file_.Read(offset_, span, file.path);
  crc_ = Crc32(crc_, span);
  offset_ += bytes.size();
  if (offset_ == file.size) {
    ++index_;
    offset_ = 0;
  }
}

}  // namespace pdconv::server
