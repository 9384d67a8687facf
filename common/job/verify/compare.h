#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/runtime/task_group.h"
#include "common/stream/payloads.h"
#include "common/stream/progress.h"
#include "common/tensor/tensor.h"

namespace pdconv::verify {

// Two tensors of one dtype that should hold the same elements in C order.
struct Comparison {
  // The first elements that differ. It holds no text, since each of very many tensors has one.
  struct Difference {
    int64_t index = INT64_MAX;
    std::byte expected[16];
    std::byte found[16];
  };

  const Tensor* expected;
  const Tensor* found;
  Difference first;

  bool differs() const { return first.index != INT64_MAX; }
  // Describes the first difference, which must exist.
  std::string Describe() const;
};

// Compares the tensors tile by tile on the executor's threads, and sets each comparison's `first`.
// The tensors' payloads must have been decoded.
void CompareElements(std::vector<Comparison>& comparisons, Payloads& payloads, Executor& executor,
                     const Cancellation& cancellation, ProgressCounter& progress);

}  // namespace pdconv::verify
