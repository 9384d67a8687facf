#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "common/storage/bytes/source.h"

namespace pdconv {

// A buffered cursor over a source, for parsers. It copies bytes rather than mapping them, so a file
// that shrinks meanwhile causes an error and not a signal. A read past the end fails with kInvalid
// before anything is allocated for it.
class ByteReader {
 public:
  explicit ByteReader(SourcePtr source, uint64_t position = 0);
  ByteReader(const ByteReader&) = delete;
  ByteReader& operator=(const ByteReader&) = delete;

  const SourcePtr& source() const { return source_; }
  uint64_t position() const { return buffer_start_ + cursor_; }
  uint64_t remaining() const { return size_ - position(); }

  // Reads a little-endian number.
  template <typename T>
    requires std::is_arithmetic_v<T>
  T Read() {
    static_assert(std::endian::native == std::endian::little);
    T value;
    View(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  // Consumes and returns the next `length` bytes. The view is valid until the next call.
  std::string_view View(uint64_t length) {
    if (length > buffer_.size() - cursor_) Refill(length);
    cursor_ += length;
    return {buffer_.data() + cursor_ - length, length};
  }

  // Returns some of the next bytes without consuming them, for scanning text. The result is empty
  // only at the end of the source.
  std::string_view Peek();

  // Consumes a line and its newline, and returns the line alone. Refuses one longer than
  // `max_length`.
  std::string ReadLine(uint64_t max_length);

  // Consumes the next `length` bytes without reading them, and returns them as a source.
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
