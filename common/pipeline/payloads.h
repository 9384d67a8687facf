#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <memory>
#include <unordered_set>
#include <vector>

#include "common/io/encoded_source.h"
#include "common/io/inputs.h"
#include "common/pipeline/progress.h"
#include "common/pipeline/task_group.h"
#include "common/tensor/tensor.h"

namespace pdconv {

// The work that a job owes the sources of the tensors it reads: decoding those that are encoded,
// and checking those with a checksum. Each source is done once. For the job's thread.
class Payloads {
 public:
  void Add(const Tensor& tensor);

  // Call before the tensors are read. If any is encoded, this is a phase of its own, and calls
  // `make_spool` once for the job. `inputs` bounds how far the payloads may expand.
  void Decode(TaskGroup& tasks, const Inputs& inputs,
              const std::function<std::shared_ptr<Spool>()>& make_spool, ProgressCounter& progress);

  // Posts checks, in the order of Add(), until `fraction` of those added since the last call with
  // 1 are posted. Pacing them with the windows means that a cold input is read from disk once.
  void PostChecks(TaskGroup& tasks, double fraction);

 private:
  struct Check {
    const Source* source;
    std::atomic<uint32_t> crc = 0;
    std::atomic<uint64_t> summed = 0;
  };
  struct Range {
    Check* check;
    uint64_t offset;
    uint64_t length;
  };

  void Add(const Source& source);
  static void Sum(const std::vector<Range>& ranges);

  std::unordered_set<const Source*> seen_;
  std::vector<const EncodedSource*> encoded_;
  std::shared_ptr<Spool> spool_;
  std::deque<Check> checks_;
  size_t next_check_ = 0;
  uint64_t next_offset_ = 0;
  uint64_t added_bytes_ = 0;
  uint64_t posted_bytes_ = 0;
};

}  // namespace pdconv
