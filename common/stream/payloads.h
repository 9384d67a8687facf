#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <functional>
#include <memory>
#include <vector>

#include "common/runtime/task_group.h"
#include "common/storage/bytes/checksummed_source.h"
#include "common/storage/bytes/encoded_source.h"
#include "common/storage/inputs/inputs.h"
#include "common/stream/progress.h"
#include "common/tensor/tensor.h"

namespace pdconv {

// The work that a job owes the sources of the tensors it reads: decoding those that are encoded,
// and checking those with a checksum. Each source is done once. For the job's thread.
class Payloads {
 public:
  // `name` is for errors, and must outlive this.
  void Add(const Tensor& tensor, std::string_view name);

  // Call before the tensors are read. If any is encoded, this is a phase of its own, and calls
  // `make_spool` once for the job. `inputs` bounds how far the payloads may expand.
  void Decode(TaskGroup& tasks, const Inputs& inputs, const SpoolMaker& make_spool,
              ProgressCounter& progress);

  // Call after posting the reads of `fraction` of the tensors. Those reads sum most bytes; this
  // posts tasks for what they leave out, right behind them, so that a cold input is read once.
  void PostChecks(TaskGroup& tasks, double fraction);
  // Waits for every task. Fails with kInvalid unless every checksum added so far is right.
  void FinishChecks(TaskGroup& tasks);

 private:
  struct Check {
    const ChecksummedSource* source;
    std::string_view tensor;

    // Fails if the CRC is wrong.
    bool Confirm() const;
  };
  struct Range {
    Check check;
    uint64_t offset;
    uint64_t length;
  };

  void Add(const Source& source, std::string_view name);
  void PostNextCheck(TaskGroup& tasks);

  boost::unordered_flat_set<const Source*> seen_;
  std::vector<const EncodedSource*> encoded_;
  std::shared_ptr<Spool> spool_;
  std::vector<Check> checks_;
  size_t next_check_ = 0;
  uint64_t next_offset_ = 0;
  uint64_t added_bytes_ = 0;
  uint64_t posted_bytes_ = 0;
};

}  // namespace pdconv
