#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "common/storage/bytes/source.h"

namespace pdconv {

// A buffered cursor for parsers. It copies rather than maps, so a file that shrinks under it is
// an error and not a signal. Reading past the end fails with kInvalid, before any allocation.
class ByteReader {
 public:
  explicit ByteReader(SourcePtr source, uint64_t position = 0);
  ByteReader(const ByteReader&) = delete;
  ByteReader& operator=(const ByteReader&) = delete;

  const SourcePtr& source() const { return source_; }
  uint64_t position() const { return buffer_start_ + cursor_; }
  uint64_t remaining() const { return size_ - position(); }

  // A little-endian number.
  template <typename T>
    requires std::is_arithmetic_v<T>
  T Read() {
    T value;
    View(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  // The next bytes, valid until the next call.
  std::string_view View(uint64_t length) {
    if (length > buffer_.size() - cursor_) Refill(length);
    cursor_ += length;
    return {buffer_.data() + cursor_ - length, length};
  }

  // Some of the next bytes without consuming them: none only at the end. For scanning text.
  std::string_view Peek();

  // Consumes a line and its '\n', and returns it without. Fails past `max_length`.
  std::string ReadLine(uint64_t max_length);

  // Consumes a payload without reading it.
  SourcePtr Take(uint64_t length);
  void Skip(uint64_t length);
  void Seek(uint64_t position);

 private:
  void Refill(uint64_t length);

  SourcePtr source_;
  uint64_t size_;
  std::string buffer_;
  uint64_t buffer_start_ = 0;
  uint64_t cursor_ = 0;
};

}  // namespace pdconv
