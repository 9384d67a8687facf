#include "common/storage/bytes/encoded_source.h"

#include <algorithm>
#include <cstring>

#include "common/base/error.h"

namespace pdconv {

void EncodedSource::Read(uint64_t offset, std::span<std::byte> out) const {
  if (is_spooled_) return spool_->Read(spool_offset_ + offset, out);
  Decode([&](uint64_t position, std::span<const std::byte> piece) {
    const uint64_t begin = std::max(position, offset);
    const uint64_t end = std::min(position + piece.size(), offset + out.size());
    if (begin < end) std::memcpy(&out[begin - offset], &piece[begin - position], end - begin);
  });
}

void EncodedSource::DecodeTo(const std::shared_ptr<Spool>& spool,
                             const std::function<void(uint64_t)>& on_bytes) const {
  const uint64_t start = spool->Allocate(size_);
  Decode([&](uint64_t position, std::span<const std::byte> piece) {
    spool->Write(start + position, piece);
    on_bytes(piece.size());
  });
  spool_ = spool;
  spool_offset_ = start;
  is_spooled_ = true;
}

void EncodedSource::Decode(
    const std::function<void(uint64_t, std::span<const std::byte>)>& place) const {
  const auto refuse = [&](std::string_view comparison) {
    Refuse("it holds {} than the {} bytes declared; save or fetch it again", comparison, size_);
  };
  WithContext([&] { return label_; },
              [&] {
                uint64_t position = 0;
                decoder_([&](std::span<const std::byte> piece) {
                  if (piece.size() > size_ - position) refuse("more");
                  place(position, piece);
                  position += piece.size();
                });
                if (position < size_) refuse("fewer");
              });
}

}  // namespace pdconv
