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

// The nth tensor counts up from 100 n.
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
  const AppliedMapping applied = ApplyMapping(table, options, inputs);
  FinishMapping(table, applied);
  return table;
}

inline MappingOptions WithRecipe(std::string text) {
  return {.recipe_file = TextFile{"r.yaml", std::move(text)}};
}

// The message of the kInvalid error that the mapping must give.
inline std::string Refusal(Table table, const MappingOptions& options) {
  try {
    Mapped(std::move(table), options);
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kInvalid) << error.what();
    return error.what();
  }
  ADD_FAILURE() << "the mapping was not refused";
  return "";
}

// "name [4, 6]" for each entry.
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
