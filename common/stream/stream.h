#pragma once

#include <atomic>
#include <span>

#include "common/runtime/task_group.h"
#include "common/storage/publishing/staging.h"
#include "common/stream/payloads.h"
#include "common/stream/windows.h"
#include "common/tensor/output.h"

namespace pdconv {

// The sizes of window that let one be filled in `arena` while others are being written.
WindowLimits WindowLimitsFor(const Arena& arena);

// Writes `files` into `staging` and finishes them, counting their bytes in `done`. Their tensors
// must have been added to `payloads` and decoded; when this returns, their checksums have passed.
void StreamFiles(std::span<const OutputFile* const> files, Staging& staging, Payloads& payloads,
                 TaskGroup& tasks, std::atomic<uint64_t>& done);

}  // namespace pdconv
