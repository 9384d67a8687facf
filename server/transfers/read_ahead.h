#pragma once

#include <cstdint>
#include <vector>

#include "common/base/sizes.h"

namespace pdconv::server {

// Guesses which bytes of one of the caller's files a reader will want next, so that they can be
// asked for in the same round trip as those that it wants now.
class ReadAhead {
 public:
  struct Range {
    uint64_t begin;
    uint64_t end;
  };

  // Call this for every read, whether or not the daemon has its bytes.
  void Note(Range read);

  // Returns what to ask for when the last read lacks `missing`. The ranges are in order, do not
  // overlap, and lie within `file_size`. Unless the file is needed whole, they reach only a little
  // past `missing`, so that the file's tensor data is not fetched.
  std::vector<Range> Plan(Range missing, uint64_t file_size, bool is_needed_whole);

 private:
  void AddPredictedHeaders(uint64_t file_size, std::vector<Range>& ranges) const;

  uint64_t read_until_ = 0;
  // Where the latest reads that skipped over some bytes began.
  std::vector<uint64_t> landings_;
  // Where the first range of the last plan ended, and how long it was meant to be.
  uint64_t asked_until_ = 0;
  uint64_t length_ = 0;
};

// The least that is asked for in a file that is not needed whole.
inline constexpr uint64_t kLeastReadAhead = 8 * kKiB;

}  // namespace pdconv::server
