#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "common/io/os.h"
#include "common/io/source.h"

namespace pdconv {

// A nameless scratch file for one job's decoded payloads. Any thread may call.
class Spool final : public Source {
 public:
  // `file` is open for reading and writing. `path` names its folder in errors.
  Spool(Descriptor file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}

  uint64_t Allocate(uint64_t length) { return end_.fetch_add(length); }
  void Write(uint64_t offset, std::span<const std::byte> bytes) const;
  uint64_t size() const override { return end_; }
  void Read(uint64_t offset, std::span<std::byte> out) const override {
    file_.Read(offset, out, path_);
  }

 private:
  Descriptor file_;
  std::string path_;
  std::atomic<uint64_t> end_ = 0;
};

using SpoolMaker = std::function<std::shared_ptr<Spool>()>;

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
