#pragma once

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "common/mapping/mapping.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/tensors.h"

namespace pdconv::testing {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// The values of the first tensor count up from 0, those of the second from 100, and so on.
inline Table TableOf(const std::vector<std::pair<std::string, Shape>>& tensors) {
  Table table;
  for (const auto& [name, shape] : tensors) {
    table.entries.push_back(
        {name, Counting(shape, 100.0F * static_cast<float>(table.entries.size()))});
  }
  return table;
}

inline Table Mapped(Table table, const MappingOptions& options) {
  Inputs inputs;
  return Map(std::move(table), options, nullptr, inputs).table;
}

inline MappingOptions WithRecipeFile(const TextFile& file) {
  Inputs inputs;
  return {.recipe = ReadRecipe(file, inputs)};
}

inline MappingOptions WithRecipe(std::string text) {
  return WithRecipeFile({"r.yaml", std::move(text)});
}

// Returns the message of the kInvalid error that `work` must fail with.
template <typename Work>
std::string RefusalOf(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kInvalid) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "the mapping was not refused";
  return "";
}

inline std::string Refusal(const Table& table, const MappingOptions& options) {
  return RefusalOf([&] { Mapped(table, options); });
}

// Returns a line such as "name [4, 6]" for each entry.
inline std::vector<std::string> Listed(const Table& table) {
  std::vector<std::string> lines;
  lines.reserve(table.entries.size());
  for (const Entry& entry : table.entries) {
    lines.push_back(entry.name + " " + FormatShape(entry.tensor.shape()));
  }
  return lines;
}

inline std::vector<double> ValuesAt(const Table& table, size_t index) {
  return ValuesOf(table.entries.at(index).tensor);
}

}  // namespace pdconv::testing
