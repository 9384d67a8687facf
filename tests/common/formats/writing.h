// Helpers for the tests of writers.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "common/formats/writers.h"
#include "tests/support/tensors.h"

namespace pdconv::testing::writers {

inline Output LayOutEntries(std::vector<Entry> entries, const WriteOptions& options,
                            Layout layout = Layout::kPaddle) {
  Table table = {layout, std::move(entries)};
  Inputs inputs;
  return LayOut(table, options, inputs);
}

inline std::vector<std::string> PathsOf(const Output& output) {
  std::vector<std::string> paths;
  paths.reserve(output.files.size());
  for (const OutputFile& file : output.files) paths.push_back(file.path);
  return paths;
}

inline Tensor Zeros(DType dtype, const Shape& shape) {
  return Tensor::Strided(MemorySource(std::string(16, '\0')), dtype, shape,
                         std::vector<int64_t>(shape.size()));
}

}  // namespace pdconv::testing::writers
