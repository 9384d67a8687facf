#include "server/transfers/read_ahead.h"

#include <algorithm>
#include <cstddef>
#include <span>

#include "common/base/sizes.h"
#include "proto/rpc/conventions.h"

namespace pdconv::server {
namespace {

constexpr uint64_t kLeastReadAheadInWholeFile = 128 * kKiB;
constexpr size_t kMaxLandings = 128;
constexpr size_t kMaxPredictedHeaders = 64;
// The headers of two like tensors differ in length by less than this.
constexpr uint64_t kJumpTolerance = 256;
// A predicted header is asked for from this far before its expected place.
constexpr uint64_t kPredictionMargin = kKiB;

// How many of the last jumps are about as long as the jump `period` places before each.
size_t CountRepeats(std::span<const uint64_t> jumps, size_t period) {
  size_t count = 0;
  for (size_t index = jumps.size(); index-- > period; ++count) {
    const auto [shorter, longer] = std::minmax(jumps[index], jumps[index - period]);
    if (longer - shorter > kJumpTolerance) break;
  }
  return count;
}

}  // namespace

void ReadAhead::Note(Range read) {
  // A reader that goes back has started on something else.
  if (!landings_.empty() && read.begin < landings_.back()) landings_.clear();
  if (read.begin > read_until_) {
    if (landings_.size() == kMaxLandings) landings_.erase(landings_.begin());
    landings_.push_back(read.begin);
  }
  read_until_ = read.end;
}

std::vector<ReadAhead::Range> ReadAhead::Plan(Range missing, uint64_t file_size,
                                              bool is_needed_whole) {
  // A file that fits in one answer is taken whole now, which saves it an upload.
  if (is_needed_whole && file_size <= rpc::kMaxChunkBytes) return {{0, file_size}};
  // The length doubles, up to a chunk, for as long as the reads follow each other closely.
  const bool follows = missing.begin >= asked_until_ && missing.begin - asked_until_ < length_;
  const uint64_t least = is_needed_whole ? kLeastReadAheadInWholeFile : kLeastReadAhead;
  length_ = follows ? std::min<uint64_t>(2 * length_, rpc::kMaxChunkBytes) : least;
  asked_until_ = std::min(file_size, std::max(missing.end, missing.begin + length_));
  std::vector<Range> ranges = {{missing.begin, asked_until_}};
  if (!is_needed_whole) AddPredictedHeaders(file_size, ranges);
  return ranges;
}

// In a pickle, only one tensor's header tells where the next is, so each would cost a round trip.
// But a model repeats its layers, and so the jumps from header to header repeat too. This finds the
// period that fits the latest jumps best, and continues it further the longer it has held.
void ReadAhead::AddPredictedHeaders(uint64_t file_size, std::vector<Range>& ranges) const {
  std::vector<uint64_t> jumps;
  for (size_t i = 1; i < landings_.size(); ++i) jumps.push_back(landings_[i] - landings_[i - 1]);
  size_t period = 0;
  size_t repeats = 0;
  for (size_t candidate = 1; candidate < jumps.size(); ++candidate) {
    if (const size_t count = CountRepeats(jumps, candidate); count > repeats) {
      period = candidate;
      repeats = count;
    }
  }
  if (repeats < 2) return;
  uint64_t header = landings_.back();
  for (size_t step = 0; step < std::min(2 * repeats, kMaxPredictedHeaders); ++step) {
    header += jumps[jumps.size() - period + step % period];
    const uint64_t begin = header - std::min(header, kPredictionMargin);
    const Range range = {std::max(begin, ranges.back().end),
                         std::min(begin + kLeastReadAhead, file_size)};
    if (range.begin < range.end) ranges.push_back(range);
  }
}

}  // namespace pdconv::server
