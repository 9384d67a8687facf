#include "server/transfers/outgoing_file.h"

#include <fcntl.h>

#include <algorithm>

#include "common/job/files.h"
#include "proto/rpc/conventions.h"

namespace pdconv::server {

OutgoingFile::OutgoingFile(std::string path, uint64_t size)
    : path_(std::move(path)), size_(size), file_(FileSystem().Open(path_, O_RDONLY)) {
  if (size_ > rpc::kMaxChunkBytes) fcntl(file_.get(), F_SETFL, O_DIRECT);
}

void OutgoingFile::ReadChunk(std::string& bytes) {
  const auto fetched = ahead_.valid() ? ahead_.get() : Fetch(offset_);
  bytes.assign(reinterpret_cast<const char*>(fetched.data()), fetched.size());
  offset_ += fetched.size();
  if (offset_ < size_) ahead_ = std::async(std::launch::async, &OutgoingFile::Fetch, this, offset_);
}

std::span<const std::byte> OutgoingFile::Fetch(uint64_t offset) {
  const uint64_t size = std::min<uint64_t>(rpc::kMaxChunkBytes, size_ - offset);
  const auto bytes = blocks_.Covering(size).first(size);
  if (Os::Get().Read(file_.get(), bytes, offset) != std::ssize(bytes)) {
    // A file's ragged end cannot be read directly, and on some file systems nothing can.
    fcntl(file_.get(), F_SETFL, 0);
    file_.Read(offset, bytes, path_);
  }
  return bytes;
}

}  // namespace pdconv::server
