#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/tensor/tensor.h"

namespace pdconv {

// A stretch of an output file: some literal bytes, followed by a tensor's elements in C order.
// Either part may be empty.
struct Segment {
  std::string literal;
  Tensor tensor;
  // Names the tensor in errors.
  std::string name;

  uint64_t size() const { return literal.size() + tensor.byte_count(); }
};

struct OutputFile {
  // The path relative to the output folder. It is empty if the output is a single file.
  std::string path;
  std::vector<Segment> segments;

  uint64_t size() const {
    uint64_t total = 0;
    for (const Segment& segment : segments) total += segment.size();
    return total;
  }
};

// A description of every byte of an output. A format's writer makes it without any I/O, and
// common/stream then writes it to disk.
struct Output {
  bool is_folder = false;
  std::vector<OutputFile> files;
};

}  // namespace pdconv
