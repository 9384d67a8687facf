// The edits that can be made to one entry. Recipes, flags, name maps, layer lists and --like all
// use these, so the rules on deciding a matrix are enforced here. An edit changes only a lazy view,
// and fails with kInvalid.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/tensor/table.h"

namespace pdconv {

// Adds a line to Table::steps, and returns its index.
uint32_t AddStep(Table& table, std::string description);
// Adds `step` to the history of `entry`.
void RecordStep(Entry& entry, uint32_t step);
[[noreturn]] void RefuseSharedName(const Entry& first, const Entry& second);

// Whether the entry is a 2-D floating tensor that has been neither transposed nor kept.
bool IsUndecidedMatrix(const Entry& entry);

// The entry must be 2-D. Refuses one that has been transposed already.
void TransposeEntry(Entry& entry);
// Decides that the entry is not to be transposed. Refuses one that has been.
void KeepEntry(Entry& entry);
// Permuting a matrix decides it. A tensor of higher rank stays undecided, because a later step may
// reshape it to a matrix.
void PermuteEntry(Entry& entry, const std::vector<int64_t>& order);
// One size may be -1, which stands for whatever the others leave.
void ReshapeEntry(Entry& entry, const Shape& shape);
// Returns `shape` with its -1 worked out. Refuses a shape that has more or fewer elements than
// `tensor`.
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

// Returns a copy for another layer to use. That layer may be of another class, so the copy of a
// kept matrix is undecided again.
Entry CopyEntry(const Entry& entry);

// How parts are arranged along a joined axis. With several groups, the axis holds the first group
// of each part, then the second group of each, and so on.
struct Interleaving {
  int64_t axis = 0;
  int64_t groups = 1;
};
// Cuts `tensor` into parts whose whole lengths on the axis are `sizes`. The sizes that are -1 share
// the remaining length equally.
std::vector<Tensor> SplitTensor(const Tensor& tensor, std::vector<int64_t> sizes,
                                const Interleaving& how);
// Appends `rest` to `first`, which takes on their sources, histories and problems.
void ConcatEntries(Entry& first, const std::vector<const Entry*>& rest, const Interleaving& how);

}  // namespace pdconv
