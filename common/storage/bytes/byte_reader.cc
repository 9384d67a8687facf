#include "common/storage/bytes/byte_reader.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/base/sizes.h"

namespace pdconv {
namespace {

// The amount that is read ahead starts small after each jump, and then doubles. A parser that skips
// from one tensor's data to the next therefore reads little of the data.
constexpr uint64_t kFirstReadAhead = 2 * kKiB;
constexpr uint64_t kMaxReadAhead = 128 * kKiB;

}  // namespace

ByteReader::ByteReader(SourcePtr source, uint64_t position)
    : source_(std::move(source)), size_(source_->size()) {
  Seek(position);
}

std::string_view ByteReader::Peek() {
  if (cursor_ == buffer_.size() && remaining() > 0) Refill(1);
  return std::string_view(buffer_).substr(cursor_);
}

std::string ByteReader::ReadLine(uint64_t max_length) {
  std::string line;
  for (;;) {
    CheckRange(position(), 1, size_);
    const std::string_view next = Peek();
    const size_t length = std::min(next.find('\n'), next.size());
    if (line.size() + length > max_length) {
      Refuse("a line at offset {} is longer than the limit of {} bytes; the input is damaged",
             position() - line.size(), max_length);
    }
    line.append(View(length));
    if (length < next.size()) break;
  }
  Skip(1);
  return line;
}

SourcePtr ByteReader::Take(uint64_t length) {
  SourcePtr payload = Subrange(source_, position(), length);
  Skip(length);
  return payload;
}

void ByteReader::Skip(uint64_t length) {
  CheckRange(position(), length, size_);
  Seek(position() + length);
}

void ByteReader::Seek(uint64_t position) {
  CheckRange(position, 0, size_);
  if (position < buffer_start_ || position > buffer_start_ + buffer_.size()) {
    buffer_.clear();
    buffer_start_ = position;
  }
  cursor_ = position - buffer_start_;
}

void ByteReader::Refill(uint64_t length) {
  CheckRange(position(), length, size_);
  const uint64_t read_ahead = std::clamp(2 * buffer_.size(), kFirstReadAhead, kMaxReadAhead);
  buffer_start_ = position();
  cursor_ = 0;
  buffer_.resize(std::max(length, std::min(read_ahead, remaining())));
  source_->Read(buffer_start_, std::as_writable_bytes(std::span(buffer_)));
}

}  // namespace pdconv
