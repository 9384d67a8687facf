#include "common/storage/bytes/source.h"

#include <algorithm>

#include "common/base/error.h"

namespace pdconv {
namespace {

class StringSource final : public Source {
 public:
  explicit StringSource(std::string bytes) : bytes_(std::move(bytes)) {}

  uint64_t size() const override { return bytes_.size(); }
  void Read(uint64_t offset, std::span<std::byte> out) const override {
    std::ranges::copy(std::as_bytes(std::span(bytes_)).subspan(offset, out.size()), out.begin());
  }

 private:
  std::string bytes_;
};

}  // namespace

RangeSource::RangeSource(SourcePtr whole, uint64_t offset, uint64_t length)
    : whole_(std::move(whole)), offset_(offset), length_(length) {
  CheckRange(offset, length, whole_->size());
}

SourcePtr Subrange(SourcePtr source, uint64_t offset, uint64_t length) {
  return std::make_shared<RangeSource>(std::move(source), offset, length);
}

SourcePtr MemorySource(std::string bytes) {
  return std::make_shared<StringSource>(std::move(bytes));
}

std::string ReadBytes(const Source& source, uint64_t offset, uint64_t length) {
  CheckRange(offset, length, source.size());
  std::string bytes(length, '\0');
  source.Read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

void CheckRange(uint64_t offset, uint64_t length, uint64_t size) {
  if (offset <= size && length <= size - offset) return;
  Refuse(
      "the data is cut short or damaged: {} bytes are needed at offset {}, but it ends at {}; "
      "save or fetch it again",
      length, offset, size);
}

}  // namespace pdconv
