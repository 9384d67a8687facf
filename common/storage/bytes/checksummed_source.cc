#include "common/storage/bytes/checksummed_source.h"

#include <zlib.h>

#include <algorithm>
#include <memory>

#include "common/base/sizes.h"

namespace pdconv {
namespace {

// Shorter reads are usually thin strips of a tall tensor. Tracking each of them would cost more
// than reading the bytes again.
constexpr uint64_t kMinSummedBytes = 128 * kKiB;
constexpr size_t kMaxClaimedRanges = 1024;

}  // namespace

void ChecksummedSource::Read(uint64_t offset, std::span<std::byte> out) const {
  if (!IsWorthSumming(out.size())) return RangeSource::Read(offset, out);
  // Read in pieces that are small enough to still be in the CPU's cache when they are summed.
  for (uint64_t done = 0; done < out.size(); done += 2 * kMinSummedBytes) {
    const auto piece = out.subspan(done, std::min(2 * kMinSummedBytes, out.size() - done));
    RangeSource::Read(offset + done, piece);
    Sum(offset + done, piece);
  }
}

bool ChecksummedSource::VisitMapped(uint64_t offset, uint64_t length, const Visitor& visit) const {
  return RangeSource::VisitMapped(offset, length, [&](const std::byte* bytes) {
    if (IsWorthSumming(length)) Sum(offset, {bytes, length});
    visit(bytes);
  });
}

void ChecksummedSource::SumRest(uint64_t offset, uint64_t length) const {
  std::unique_lock lock(mutex_);
  const Ranges rest = Unclaimed({offset, offset + length});
  lock.unlock();
  if (rest.empty()) return;
  const uint64_t capacity = std::min(length, kMinSummedBytes);
  const auto buffer = std::make_unique_for_overwrite<std::byte[]>(capacity);
  for (auto [begin, end] : rest) {
    for (; begin < end; begin += capacity) {
      const std::span piece(buffer.get(), std::min(capacity, end - begin));
      RangeSource::Read(begin, piece);
      Sum(begin, piece);
    }
  }
}

bool ChecksummedSource::Check() const {
  const std::lock_guard lock(mutex_);
  if (summed_bytes_ < size()) return false;
  expected_.Check(crc_);
  return true;
}

bool ChecksummedSource::IsWorthSumming(uint64_t length) const {
  if (length < std::min(kMinSummedBytes, size())) return false;
  const std::lock_guard lock(mutex_);
  return claimed_.size() < kMaxClaimedRanges;
}

void ChecksummedSource::Sum(uint64_t offset, std::span<const std::byte> bytes) const {
  Range range = {offset, offset + bytes.size()};
  std::unique_lock lock(mutex_);
  const Ranges fresh = Unclaimed(range);
  const auto first = std::ranges::lower_bound(claimed_, range.first, {}, &Range::second);
  const auto last = std::ranges::upper_bound(claimed_, range.second, {}, &Range::first);
  if (first != last) {
    range = {std::min(range.first, first->first), std::max(range.second, std::prev(last)->second)};
  }
  claimed_.insert(claimed_.erase(first, last), range);

  for (const auto& [begin, end] : fresh) {
    lock.unlock();
    // A CRC is linear. If each part's CRC is shifted past the bytes that follow the part, the XOR
    // of the results is the CRC of the whole, in whatever order the parts come.
    uint32_t share = Crc32(0, bytes.subspan(begin - offset, end - begin));
    if (end < size()) share = crc32_combine(share, 0, static_cast<z_off_t>(size() - end));
    lock.lock();
    crc_ ^= share;
    summed_bytes_ += end - begin;
  }
}

ChecksummedSource::Ranges ChecksummedSource::Unclaimed(Range range) const {
  Ranges gaps;
  auto [begin, end] = range;
  for (auto next = std::ranges::upper_bound(claimed_, begin, {}, &Range::second);
       next != claimed_.end() && next->first < end; ++next) {
    if (begin < next->first) gaps.emplace_back(begin, next->first);
    begin = next->second;
  }
  if (begin < end) gaps.emplace_back(begin, end);
  return gaps;
}

void VerifyChecksum(const Source& source) {
  if (const auto* checksummed = dynamic_cast<const ChecksummedSource*>(&source)) {
    checksummed->SumRest(0, source.size());
    checksummed->Check();
  }
}

}  // namespace pdconv
