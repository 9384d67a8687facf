#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "common/storage/bytes/source.h"
#include "common/storage/bytes/spool.h"

namespace pdconv {

// Bytes that can only be produced in order from start to end, such as deflated data or numbers that
// are spelled as text. Creating one decodes nothing. A job calls DecodeTo() on those that it uses,
// in parallel, and later reads come from its spool.
class EncodedSource final : public Source {
 public:
  using Sink = std::function<void(std::span<const std::byte>)>;
  // Feeds all the bytes to the sink, in pieces of about 256 KiB, and uses at most 1 MiB itself. It
  // may run on any thread, and fails with kInvalid on damaged input.
  using Decoder = std::function<void(const Sink&)>;

  // `label` names the bytes in errors. Decoding fails unless it gives exactly `size` bytes.
  EncodedSource(uint64_t size, std::string label, Decoder decoder)
      : size_(size), label_(std::move(label)), decoder_(std::move(decoder)) {}

  uint64_t size() const override { return size_; }
  // Until DecodeTo() has finished, each call decodes everything, which suits only small metadata.
  void Read(uint64_t offset, std::span<std::byte> out) const override;

  // Decodes all the bytes into `spool`. Call it at most once. `on_bytes` is told the size of each
  // piece, and may throw to stop.
  void DecodeTo(const std::shared_ptr<Spool>& spool,
                const std::function<void(uint64_t)>& on_bytes) const;

 private:
  void Decode(const std::function<void(uint64_t, std::span<const std::byte>)>& place) const;

  uint64_t size_;
  std::string label_;
  Decoder decoder_;
  // DecodeTo() sets `is_spooled_` last, so a thread that sees it set may use the other two.
  mutable std::atomic<bool> is_spooled_ = false;
  mutable std::shared_ptr<Spool> spool_;
  mutable uint64_t spool_offset_ = 0;
};

}  // namespace pdconv
