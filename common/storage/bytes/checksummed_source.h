#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <mutex>
#include <span>
#include <utility>

#include "common/storage/bytes/checksum.h"
#include "common/storage/bytes/source.h"

namespace pdconv {

// A range of bytes with a recorded CRC-32. A job that uses any part of it checks all of it before
// publishing. Long reads are summed as they happen, while their bytes are in the CPU's cache, and
// each byte is counted once. The check therefore usually needs no second pass over the input.
class ChecksummedSource final : public RangeSource {
 public:
  ChecksummedSource(SourcePtr whole, uint64_t offset, uint64_t length, Checksum expected)
      : RangeSource(std::move(whole), offset, length), expected_(std::move(expected)) {}

  void Read(uint64_t offset, std::span<std::byte> out) const override;
  bool VisitMapped(uint64_t offset, uint64_t length, const Visitor& visit) const override;

  // Reads and sums those bytes of the given range that no earlier read has summed.
  void SumRest(uint64_t offset, uint64_t length) const;
  // Returns whether every byte has been summed. If so, fails with kInvalid if the CRC is wrong.
  bool Check() const;

 private:
  using Range = std::pair<uint64_t, uint64_t>;
  using Ranges = boost::container::small_vector<Range, 1>;

  bool IsWorthSumming(uint64_t length) const;
  void Sum(uint64_t offset, std::span<const std::byte> bytes) const;
  // Returns the parts of `range` that no thread has claimed. The caller holds the mutex.
  Ranges Unclaimed(Range range) const;

  Checksum expected_;
  mutable std::mutex mutex_;
  // The ranges that have been summed or are being summed, sorted and disjoint. A thread claims a
  // range before it sums it, so that no other thread sums it too.
  mutable Ranges claimed_;
  mutable uint64_t summed_bytes_ = 0;
  mutable uint32_t crc_ = 0;
};

// Checks the whole of `source` now, if it has a checksum. Readers call this for headers. Tensor
// data is checked later, while the job streams it.
void VerifyChecksum(const Source& source);

}  // namespace pdconv
