// Helpers for the tests of readers.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <vector>

#include "common/formats/readers.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"
#include "tests/support/tensors.h"

namespace pdconv::testing::reading {

inline std::string TorchFixture(const std::string& name) {
  return SourcePath("tests/data/torch/" + name);
}

inline Checkpoint Read(const std::string& path, const ReadOptions& options = {}) {
  Inputs inputs;
  return ReadCheckpoint(path, options, inputs);
}

inline Checkpoint ReadBytesAsFile(const std::string& bytes, const ReadOptions& options = {}) {
  const TempFolder folder;
  return Read(folder.Write("input", bytes), options);
}

inline std::vector<std::string> NamesIn(const Checkpoint& checkpoint) {
  std::vector<std::string> names;
  names.reserve(checkpoint.table.entries.size());
  for (const Entry& entry : checkpoint.table.entries) names.push_back(entry.name);
  return names;
}

inline const Entry& EntryNamed(const Checkpoint& checkpoint, const std::string& name) {
  const auto found = std::ranges::find(checkpoint.table.entries, name, &Entry::name);
  if (found == checkpoint.table.entries.end()) Refuse("no tensor is named {}", name);
  return *found;
}

inline void ExpectSameTensors(const Checkpoint& actual, const Checkpoint& expected) {
  ASSERT_THAT(NamesIn(actual), ::testing::UnorderedElementsAreArray(NamesIn(expected)));
  for (const Entry& entry : expected.table.entries) {
    const Tensor& tensor = EntryNamed(actual, entry.name).tensor;
    EXPECT_EQ(tensor.dtype(), entry.tensor.dtype()) << entry.name;
    EXPECT_EQ(tensor.shape(), entry.tensor.shape()) << entry.name;
    EXPECT_EQ(BytesOf(tensor), BytesOf(entry.tensor)) << entry.name;
  }
}

inline std::string FormatFixture(const std::string& name) {
  return SourcePath("tests/data/formats/" + name);
}

inline Table ReadTable(const std::string& path) { return Read(path).table; }

template <typename T>
std::vector<T> FieldOfEach(const Table& table, T Entry::* field) {
  std::vector<T> values;
  values.reserve(table.entries.size());
  for (const Entry& entry : table.entries) values.push_back(entry.*field);
  return values;
}

class ReaderTest : public ::testing::Test {
 protected:
  std::string CopyFixture(const std::string& fixture, const std::string& name) const {
    return folder_.Write(name, ReadFile(FormatFixture(fixture)));
  }

  auto ReadingOf(const std::string& name = "") const {
    return [path = folder_ / name] { ReadTable(path); };
  }

  TempFolder folder_;
};

}  // namespace pdconv::testing::reading
