#pragma once

#include <cstdint>
#include <generator>
#include <memory>
#include <string_view>
#include <vector>

#include "common/tensor/output.h"

namespace pdconv {

struct WindowLimits {
  // The size of a window that holds small tensors, or part of one that is read in order.
  uint64_t plain_bytes;
  // The greatest size of any window. A rearranged tensor is read once for each window that it
  // spans.
  uint64_t large_bytes;
};

// One copy into a window. It copies `literal` if that is set, or else `part` of the segment's
// tensor if that is set, or else the whole tensor.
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
  // Whether this is a tile, and the next window is another tile of the same rows.
  bool row_continues = false;
  // The first window of a large rearranged tensor names it here. Its input is read in an order that
  // the kernel cannot foresee, so it should be loaded into the page cache now.
  const Tensor* read_ahead = nullptr;
  // Each list of fills is one task. The tasks may run at the same time.
  std::vector<std::vector<Fill>> tasks;

  // Where the first run starts in the buffer.
  uint64_t buffer_offset() const;
  uint64_t buffer_bytes() const;
};

// Roughly the size of the largest window that WindowsOf() will give.
uint64_t LargestWindowBytes(const OutputFile& file, const WindowLimits& limits);

// Cuts `file` into windows that cover it exactly once. It does no I/O. `file` must outlive the
// generator and the windows.
std::generator<Window> WindowsOf(const OutputFile& file, const WindowLimits& limits);

}  // namespace pdconv
