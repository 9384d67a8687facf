// The layout of a safetensors file:
//
//   u64 length of the header
//   the header, in JSON: {"__metadata__": {...}, NAME: {"dtype", "shape", "data_offsets"}, ...}
//   the tensors' elements in C order, with no gaps between them
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "common/storage/inputs/inputs.h"
#include "common/tensor/shape.h"

namespace pdconv::safetensors {

inline constexpr uint64_t kMaxHeaderBytes = 100'000'000;

struct HeaderEntry {
  std::string name;
  std::string dtype;
  Shape shape;
  // The tensor's range of bytes, counted from the end of the header.
  int64_t begin = -1;
  int64_t end = -1;
};

struct Header {
  std::map<std::string, std::string, std::less<>> metadata;
  std::deque<HeaderEntry> entries;
};

// Parses the JSON, and checks that the entries' ranges cover `data_bytes` exactly once.
Header ParseHeader(const SourcePtr& json, uint64_t data_bytes, const Inputs& inputs);

}  // namespace pdconv::safetensors
