#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/tensor/tensor.h"

namespace pdconv {

// Literal bytes, then a tensor's elements in C order. Either may be empty.
struct Segment {
  std::string literal;
  Tensor tensor;
  // Names the tensor in errors.
  std::string name;

  uint64_t size() const { return literal.size() + tensor.byte_count(); }
};

struct OutputFile {
  // Relative to the output folder, with '/' between parts. Empty for an output that is one file.
  std::string path;
  std::vector<Segment> segments;

  uint64_t size() const {
    uint64_t total = 0;
    for (const Segment& segment : segments) total += segment.size();
    return total;
  }
};

// Every byte of an output, described without any I/O. The engine makes it real.
struct Output {
  bool is_folder = false;
  std::vector<OutputFile> files;
};

}  // namespace pdconv
