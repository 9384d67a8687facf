#include "common/storage/publishing/sequential_io.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/storage/posix/file_system.h"

namespace pdconv {

std::span<std::byte> AlignedBuffer::Blocks(uint64_t size) {
  const size_t count = CeilDiv(size, kBlockBytes);
  if (blocks_.size() < count) blocks_.resize(count);
  return std::as_writable_bytes(std::span(blocks_).first(count));
}

void SequentialWriter::Begin(StagedFile& file, uint64_t offset) {
  file_ = &file;
  offset_ = offset;
}

void SequentialWriter::Append(std::string_view bytes) {
  while (!bytes.empty()) {
    // With one buffer, that buffer may still be on its way to the disk.
    if (buffers_.size() == 1) disk_.Wait();
    const size_t length = std::min(bytes.size(), buffer_bytes_ - filled_);
    const auto buffer = buffers_[current_].Blocks(filled_ + length);
    std::memcpy(buffer.data() + filled_, bytes.data(), length);
    filled_ += length;
    bytes.remove_prefix(length);
    if (filled_ < buffer_bytes_) return;
    const uint64_t offset = offset_;
    disk_.Start([file = file_, offset, full = TakeFilled()] { file->Write(offset, full); });
  }
}

void SequentialWriter::Flush() {
  disk_.Wait();
  if (filled_ == 0) return;
  const uint64_t offset = offset_;
  file_->Write(offset, TakeFilled());
}

void SequentialWriter::Abandon() noexcept {
  filled_ = 0;
  try {
    disk_.Wait();
  } catch (const std::exception&) {
    return;
  }
}

std::span<const std::byte> SequentialWriter::TakeFilled() {
  const size_t length = std::exchange(filled_, 0);
  const auto blocks = buffers_[current_].Blocks(length);
  current_ = (current_ + 1) % buffers_.size();
  offset_ += length;
  // Only the end of the file may be padded to a whole block.
  return offset_ == file_->size() ? blocks : blocks.first(length);
}

void SequentialReader::Begin(std::string path, uint64_t size) {
  file_ = FileSystem().Open(path, O_RDONLY);
  path_ = std::move(path);
  size_ = size;
  offset_ = 0;
  if (size_ > chunk_bytes_) fcntl(file_.get(), F_SETFL, O_DIRECT);
  Fetch();
}

void SequentialReader::ReadChunk(std::string& bytes) {
  disk_.Wait();
  bytes.assign(reinterpret_cast<const char*>(fetched_.data()), fetched_.size());
  offset_ += fetched_.size();
  if (offset_ < size_) disk_.Start([this] { Fetch(); });
}

void SequentialReader::Fetch() {
  const uint64_t length = std::min<uint64_t>(chunk_bytes_, size_ - offset_);
  fetched_ = buffer_.Blocks(length).first(length);
  if (Os::Get().Read(file_.get(), fetched_, offset_) == std::ssize(fetched_)) return;
  // A last block that is not full cannot be read directly, and on some file systems nothing can.
  fcntl(file_.get(), F_SETFL, 0);
  file_.Read(offset_, fetched_, path_);
}

}  // namespace pdconv
