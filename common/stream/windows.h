#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "common/tensor/output.h"

namespace pdconv {

struct WindowLimits {
  // The size of a window that holds small tensors, or part of one that is read in order.
  uint64_t plain_bytes;
  // The most for any window. A rearranged tensor is read once for each window that it spans.
  uint64_t large_bytes;
};

// Something to copy into a window: some of a segment's literal, a part of its tensor or, with
// neither set, its whole tensor.
struct Fill {
  struct Part {
    Tensor tensor;
    Box box;
    std::vector<int64_t> strides;
  };

  const Segment* segment = nullptr;
  uint64_t buffer_offset = 0;
  std::string_view literal;
  std::shared_ptr<const Part> part;

  void CopyTo(std::byte* buffer) const;
};

// Part of an output file that is made in one buffer: `run_count` runs of `run_bytes` each. A byte
// has the same offset within its block in the buffer as in the file, and no two runs share a block
// of the buffer.
struct Window {
  uint64_t file_offset = 0;
  uint64_t run_bytes = 0;
  uint64_t run_count = 1;
  uint64_t file_pitch = 0;
  uint64_t buffer_pitch = 0;
  // Set on a tile that another of the same rows follows.
  bool band_continues = false;
  // Set on the first window of a large rearranged tensor, whose input is read out of order.
  const Tensor* read_ahead = nullptr;
  // Each list is one task, and they may run at once.
  std::vector<std::vector<Fill>> tasks;

  // Where the first run starts in the buffer.
  uint64_t buffer_offset() const;
  uint64_t buffer_bytes() const;
};

// About the size of the largest window that ForEachWindow() will give.
uint64_t LargestWindowBytes(const OutputFile& file, const WindowLimits& limits);

// Cuts `file` into windows that cover it exactly once, and gives each to `emit`. Does no I/O.
void ForEachWindow(const OutputFile& file, const WindowLimits& limits,
                   const std::function<void(Window)>& emit);

}  // namespace pdconv
