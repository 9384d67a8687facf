#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <mutex>
#include <span>
#include <utility>

#include "common/storage/bytes/checksum.h"
#include "common/storage/bytes/source.h"

namespace pdconv {

// A range with a recorded CRC-32. A job that uses any of it checks all of it before publishing.
// It sums long reads as they pass, while their bytes are in the cache, and counts each byte once;
// so checking usually costs no second pass over the input.
class ChecksummedSource final : public RangeSource {
 public:
  ChecksummedSource(SourcePtr whole, uint64_t offset, uint64_t length, Checksum expected)
      : RangeSource(std::move(whole), offset, length), expected_(std::move(expected)) {}

  void Read(uint64_t offset, std::span<std::byte> out) const override;
  bool VisitMapped(uint64_t offset, uint64_t length, const Visitor& visit) const override;

  // Reads and sums what no read has summed of this range.
  void SumRest(uint64_t offset, uint64_t length) const;
  // Fails with kInvalid if every byte has been summed and the CRC is wrong. Returns whether every
  // byte has been.
  bool Check() const;

 private:
  using Range = std::pair<uint64_t, uint64_t>;
  using Ranges = boost::container::small_vector<Range, 1>;

  bool IsWorthSumming(uint64_t length) const;
  void Sum(uint64_t offset, std::span<const std::byte> bytes) const;
  // The caller holds the mutex.
  Ranges Unclaimed(Range range) const;

  Checksum expected_;
  mutable std::mutex mutex_;
  // Sorted and apart. A range is claimed before it is summed.
  mutable Ranges claimed_;
  mutable uint64_t summed_bytes_ = 0;
  mutable uint32_t crc_ = 0;
};

// Sums a whole source now, if it has a checksum. For headers: the engine checks payloads.
void VerifyChecksum(const Source& source);

}  // namespace pdconv
