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

// The work that a job has to do on the sources of the tensors that it reads: it decodes those that
// are encoded, and checks those that have a checksum. Each source is dealt with once, however many
// tensors view it. Only the job's own thread may call.
class Payloads {
 public:
  // `name` is for errors, and must outlive this.
  void Add(const Tensor& tensor, std::string_view name);

  // The scratch space that Decode() will take. Fails with kInvalid if that is more than `inputs`
  // may expand to.
  uint64_t DecodedBytes(const Inputs& inputs) const;
  // Call this before the tensors are read. If any source is encoded, decoding is reported as a
  // phase of its own, and `make_spool` is called, once for the whole job.
  void Decode(TaskGroup& tasks, const Inputs& inputs, const SpoolMaker& make_spool,
              ProgressCounter& progress);

  // Call this after posting the reads of `fraction` of the tensors. Those reads sum most of the
  // bytes as they pass. This posts tasks to sum the rest, close behind them, while the input is
  // still in the page cache.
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
