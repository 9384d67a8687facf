#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace pdconv {

// Bytes that can be read at any offset: a file, a part of one, or something computed from other
// sources. Callers must stay within size().
//
// The size and the bytes never change, and any number of threads may read at once. A source may
// still record things about the one job that uses it, if it synchronizes them itself:
// ChecksummedSource tracks what it has summed, and EncodedSource where its decoded bytes are. So
// sources are not shared between jobs.
class Source {
 public:
  using Visitor = std::function<void(const std::byte*)>;

  virtual ~Source() = default;

  virtual uint64_t size() const = 0;
  virtual void Read(uint64_t offset, std::span<std::byte> out) const = 0;

  // Calls `visit` with the bytes in place, without a copy, and returns true. A source that cannot
  // do so returns false, and the caller must use Read(). The bytes count as resident memory until
  // this returns.
  virtual bool VisitMapped(uint64_t /*offset*/, uint64_t /*length*/,
                           const Visitor& /*visit*/) const {
    return false;
  }

  // Hints that the range will soon be read, in any order. The call may wait for the disk.
  virtual void Prefetch(uint64_t /*offset*/, uint64_t /*length*/) const {}

  // Calls `visit` with each source that this one reads from directly.
  virtual void ForEachDependency(const std::function<void(const Source&)>& /*visit*/) const {}
};

using SourcePtr = std::shared_ptr<const Source>;

// A contiguous part of another source. Subrange() makes one.
class RangeSource : public Source {
 public:
  RangeSource(SourcePtr whole, uint64_t offset, uint64_t length);

  uint64_t size() const override { return length_; }
  void Read(uint64_t offset, std::span<std::byte> out) const override {
    whole_->Read(offset_ + offset, out);
  }
  bool VisitMapped(uint64_t offset, uint64_t length, const Visitor& visit) const override {
    return whole_->VisitMapped(offset_ + offset, length, visit);
  }
  void Prefetch(uint64_t offset, uint64_t length) const override {
    whole_->Prefetch(offset_ + offset, length);
  }
  void ForEachDependency(const std::function<void(const Source&)>& visit) const override {
    visit(*whole_);
  }

 private:
  SourcePtr whole_;
  uint64_t offset_;
  uint64_t length_;
};

// Returns `length` bytes of `source` from `offset`. Fails with kInvalid if they are not all there.
SourcePtr Subrange(SourcePtr source, uint64_t offset, uint64_t length);

SourcePtr MemorySource(std::string bytes);

// Reads a small range, such as a header. Fails with kInvalid if the bytes are not all there.
std::string ReadBytes(const Source& source, uint64_t offset, uint64_t length);

// Fails with kInvalid, saying that the input is cut short, unless the range lies within `size`.
void CheckRange(uint64_t offset, uint64_t length, uint64_t size);

}  // namespace pdconv
