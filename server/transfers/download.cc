#include "server/transfers/download.h"

#include <format>
#include <span>
#include <utility>

#include "common/job/files.h"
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
        std::format("job {} has no download: it made none, or that was deleted or has expired",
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
  const uint64_t chunk_start = RoundDown(start.offset(), rpc::kMaxChunkBytes);
  while (index_ < index || (file_ ? file_->offset() : 0) < chunk_start) {
    cancellation.Check();
    Next();
  }
  skipped_ = start.offset() - chunk_start;
}

const v1::DownloadResponse& DownloadReader::Next() {
  const StoredFile& stored = files_[index_];
  if (!file_) file_.emplace(JoinPath(transfer_->files(), stored.path), stored.size);
  v1::Chunk& chunk = *response_.mutable_chunk();
  chunk.mutable_position()->set_file_index(index_);
  chunk.mutable_position()->set_offset(file_->offset() + skipped_);
  chunk.set_path(stored.path);
  chunk.set_file_size(stored.size);
  file_->ReadChunk(*chunk.mutable_data());
  chunk.set_crc32(Crc32(chunk.crc32(), std::as_bytes(std::span(chunk.data()))));
  chunk.mutable_data()->erase(0, std::exchange(skipped_, 0));
  if (file_->offset() == stored.size) {
    file_.reset();
    ++index_;
  }
  return response_;
}

}  // namespace pdconv::server
