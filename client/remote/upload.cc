#include "client/remote/upload.h"

#include <boost/container_hash/hash.hpp>
#include <chrono>
#include <format>

#include "common/base/random_id.h"
#include "common/job/files.h"
#include "proto/rpc/conventions.h"

namespace pdconv::client {
namespace {

// Cuts a parcel into chunks, from its start.
class ChunkReader {
 public:
  explicit ChunkReader(const Parcel& parcel) : files_(parcel.files) {}

  uint64_t bytes_read() const { return bytes_read_; }

  // Returns false at the end.
  bool Next(v1::Chunk& chunk, uint64_t most = rpc::kMaxChunkBytes) {
    if (file_index_ == files_.size()) return false;
    const Parcel::File& file = files_[file_index_];
    const uint64_t size = file.bytes->size();
    chunk.mutable_position()->set_file_index(file_index_);
    chunk.mutable_position()->set_offset(offset_);
    chunk.set_path(file.path);
    chunk.set_file_size(size);
    chunk.mutable_data()->resize(std::min(most, size - offset_));
    const auto data = std::as_writable_bytes(std::span(*chunk.mutable_data()));
    file.bytes->Read(offset_, data);
    crc32_ = Crc32(crc32_, data);
    chunk.set_crc32(crc32_);
    bytes_read_ += data.size();
    offset_ += data.size();
    if (offset_ == size) {
      ++file_index_;
      offset_ = 0;
    }
    return true;
  }

  // Reads past what the daemon holds, and returns whether that is these very bytes.
  bool SkipHeld(const v1::Upload& held, const std::function<void()>& on_chunk) {
    const v1::Position& next = held.next();
    for (v1::Chunk chunk;
         std::pair(file_index_, offset_) < std::pair(next.file_index(), next.offset());) {
      const uint64_t left =
          file_index_ == next.file_index() ? next.offset() - offset_ : rpc::kMaxChunkBytes;
      if (!Next(chunk, std::min<uint64_t>(left, rpc::kMaxChunkBytes))) return false;
      on_chunk();
    }
    return bytes_read_ == held.committed_bytes() && crc32_ == held.crc32();
  }

 private:
  const std::vector<Parcel::File>& files_;
  uint32_t file_index_ = 0;
  uint64_t offset_ = 0;
  uint64_t bytes_read_ = 0;
  uint32_t crc32_ = 0;
};

v1::StartUploadRequest DescribeUpload(const Parcel& parcel, std::string_view purpose) {
  v1::StartUploadRequest request;
  size_t hash = boost::hash_value(purpose);
  for (const Parcel::File& file : parcel.files) {
    request.set_size(request.size() + file.bytes->size());
    boost::hash_combine(hash, std::tuple(file.path, file.bytes->size()));
  }
  for (const Inputs::Opened& file : parcel.inputs.opened()) {
    boost::hash_combine(hash, std::tuple(file.status.inode, file.status.modified_ns));
  }
  request.set_file_count(parcel.files.size());
  request.set_upload_id(std::format("{:016x}", hash));
  return request;
}

}  // namespace

std::string Upload(const Parcel& parcel, std::string_view purpose, Daemon& daemon,
                   ProgressBar& progress) {
  const auto started = std::chrono::steady_clock::now();
  v1::StartUploadRequest request = DescribeUpload(parcel, purpose);
  for (bool complete = false; !complete;) {
    daemon.Persist([&] {
      const v1::Upload held = daemon.StartUpload(request);
      ChunkReader reader(parcel);
      const auto show = [&](std::string_view activity, uint64_t total) {
        daemon.CheckNotStopped();
        progress.Update(activity, reader.bytes_read(), total);
      };
      if (!reader.SkipHeld(held, [&] { show("resuming", held.committed_bytes()); })) {
        daemon.DeleteUpload(request.upload_id());
        request.set_upload_id(RandomId());
        return;
      }
      const auto next = [&](v1::Chunk& chunk) {
        show("uploading", request.size());
        return reader.Next(chunk);
      };
      complete = held.complete() || daemon.WriteUpload(request.upload_id(), next).complete();
    });
    parcel.inputs.CheckUnchanged();
  }
  progress.Finish("uploaded", request.size(), started);
  return request.upload_id();
}

}  // namespace pdconv::client
