// What a step can do to one entry. Recipes, flags, name maps and layer lists all come down to
// these, so the rules on decisions live here. Each is a lazy view, and fails with kInvalid.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/tensor/table.h"

namespace pdconv {

// Adds a line to Table::steps, and returns its index.
uint32_t AddStep(Table& table, std::string description);
// Records that `step` touched `entry`.
void RecordStep(Entry& entry, uint32_t step);
[[noreturn]] void RefuseSharedName(const Entry& first, const Entry& second);

// Whether this is a 2-D floating tensor on which nothing has decided.
bool IsUndecidedMatrix(const Entry& entry);

// Rank 2 only. Refuses a second time.
void TransposeEntry(Entry& entry);
// Refuses an entry that has been transposed.
void KeepEntry(Entry& entry);
// Decides a matrix. A higher rank stays undecided, since it may yet be reshaped to one.
void PermuteEntry(Entry& entry, const std::vector<int64_t>& order);
// One size may be -1.
void ReshapeEntry(Entry& entry, const Shape& shape);
// `shape` with its -1 worked out, if it holds as many elements as `tensor`.
Shape FitShape(const Tensor& tensor, Shape shape);
void CastEntry(Entry& entry, DType dtype);

// A negative axis or index counts from the end.
struct SliceRange {
  int64_t axis = 0;
  int64_t start = 0;
  std::optional<int64_t> stop;
  int64_t step = 1;
};
void SliceEntry(Entry& entry, const SliceRange& range);

// A copy serves another layer, so it needs its own decision unless it is already transposed.
Entry CopyEntry(const Entry& entry);

// With several groups, a joined axis holds the first group of each part, then the second, ...
struct Interleaving {
  int64_t axis = 0;
  int64_t groups = 1;
};
// `sizes` are the parts' whole lengths on the axis. Those that are -1 share the rest equally.
std::vector<Tensor> SplitTensor(const Tensor& tensor, std::vector<int64_t> sizes,
                                const Interleaving& how);
void ConcatEntries(Entry& first, const std::vector<const Entry*>& rest, const Interleaving& how);

}  // namespace pdconv
