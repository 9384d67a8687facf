#pragma once

#include <atomic>
#include <span>

#include "common/io/staging.h"
#include "common/pipeline/payloads.h"
#include "common/pipeline/task_group.h"
#include "common/tensor/output.h"

namespace pdconv {

// Writes `files` into `staging` and finishes them, counting their bytes in `done`. Their tensors
// must have been added to `payloads` and decoded; when this returns, their checksums have passed.
void StreamFiles(std::span<const OutputFile* const> files, Staging& staging, Payloads& payloads,
                 TaskGroup& tasks, std::atomic<uint64_t>& done);

}  // namespace pdconv
