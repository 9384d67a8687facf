#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "common/storage/bytes/source.h"
#include "common/storage/bytes/spool.h"

namespace pdconv {

// Bytes that can only be produced from start to end: deflate, or numbers and bytes spelled as
// text. Describing them costs nothing; a job decodes those that it uses to its spool, in parallel.
class EncodedSource final : public Source {
 public:
  using Sink = std::function<void(std::span<const std::byte>)>;
  // Feeds all the bytes to the sink, in pieces of about 256 KiB, using at most 1 MiB itself. It
  // may run on any thread, and fails with kInvalid on damaged input.
  using Decoder = std::function<void(const Sink&)>;

  // `label` names the bytes in errors. Decoding fails as soon as it gives other than `size` bytes.
  EncodedSource(uint64_t size, std::string label, Decoder decoder)
      : size_(size), label_(std::move(label)), decoder_(std::move(decoder)) {}

  uint64_t size() const override { return size_; }
  // Before DecodeTo(), each call decodes everything: fit for small metadata only.
  void Read(uint64_t offset, std::span<std::byte> out) const override;

  // Call once, with no reader running. `on_bytes` hears of each piece, and may throw to stop.
  void DecodeTo(const std::shared_ptr<Spool>& spool,
                const std::function<void(uint64_t)>& on_bytes) const;

 private:
  void Decode(const std::function<void(uint64_t, std::span<const std::byte>)>& place) const;

  uint64_t size_;
  std::string label_;
  Decoder decoder_;
  mutable std::shared_ptr<Spool> spool_;
  mutable uint64_t spool_offset_ = 0;
};

}  // namespace pdconv
