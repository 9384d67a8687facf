#include "common/mapping/edit/edits.h"

#include <algorithm>
#include <set>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"

namespace pdconv {
namespace {

// A tensor is described as a list of pieces. Without a limit, a recipe that joins a tensor to its
// own copy could double that list at every step.
constexpr int64_t kMaxJoinedPieces = 65'536;

int AxisOf(const Tensor& tensor, int64_t axis) {
  if (axis < -tensor.rank() || axis >= tensor.rank()) {
    Refuse("shape {} has no axis {}", FormatShape(tensor.shape()), axis);
  }
  return static_cast<int>(axis < 0 ? axis + tensor.rank() : axis);
}

// Cuts `tensor` into `how.groups` equal parts, and returns the one at index `group`.
Tensor GroupOf(const Tensor& tensor, const Interleaving& how, int64_t group) {
  const int axis = AxisOf(tensor, how.axis);
  if (how.groups == 1) return tensor;
  const int64_t length = tensor.shape()[axis] / how.groups;
  return tensor.Slice(axis, group * length, (group + 1) * length);
}

void CheckGroups(int64_t length, const Interleaving& how) {
  if (how.groups < 1 || length % how.groups != 0) {
    Refuse("a length of {} does not divide into {} groups", length, how.groups);
  }
}

void CheckPieces(int64_t pieces, const Interleaving& how) {
  if (how.groups > kMaxJoinedPieces / std::max<int64_t>(pieces, 1)) {
    Refuse("the result would have more than the limit of {} pieces", kMaxJoinedPieces);
  }
}

// Gives the sizes that are -1 an equal share of what the others leave.
void FitSizes(std::vector<int64_t>& sizes, int64_t length) {
  const int64_t open = std::ranges::count(sizes, -1);
  int64_t left = length;
  for (const int64_t size : sizes) {
    if (size != -1) left = size < 0 || left < 0 ? -1 : left - size;
  }
  if (open == std::ssize(sizes) && length % open != 0) {
    Refuse("a length of {} does not divide into {} equal parts; give 'sizes'", length, open);
  }
  if (left < 0 || (open == 0 ? left : left % open) != 0) {
    Refuse("sizes {} do not add up to the axis's length, {}", FormatShape(sizes), length);
  }
  if (open != 0) std::ranges::replace(sizes, -1, left / open);
}

Decision JoinedDecision(const Entry& left, const Entry& right) {
  if (left.decision != Decision::kUndecided && right.decision != Decision::kUndecided) {
    return std::max(left.decision, right.decision);
  }
  if (left.decision == Decision::kTransposed || right.decision == Decision::kTransposed) {
    Refuse("only one of it and {} has been transposed; transpose both, or keep the other",
           Quote(right.name));
  }
  return Decision::kUndecided;
}

void Inherit(Entry& joined, const Entry& part) {
  joined.decision = JoinedDecision(joined, part);
  if (joined.layer != part.layer) joined.layer = LayerKind::kUnknown;
  if (joined.problem.empty()) joined.problem = part.problem;

  std::vector<uint32_t> steps;
  std::ranges::set_union(joined.steps, part.steps, std::back_inserter(steps));
  joined.steps = std::move(steps);
}

std::vector<std::string> JoinedSources(const Entry& first, const std::vector<const Entry*>& rest) {
  std::vector<std::string> sources = first.sources;
  std::set<std::string_view> seen(first.sources.begin(), first.sources.end());
  for (const Entry* part : rest) {
    for (const std::string& source : part->sources) {
      if (seen.insert(source).second) sources.push_back(source);
    }
  }
  return sources;
}

// A reshaped or copied tensor may serve another kind of layer, so its old class no longer says
// whether to transpose it. The classes that only exempt a tensor from --dtype or from a loose
// --transpose still apply.
void ForgetClass(Entry& entry) {
  if (entry.layer != LayerKind::kBatchNorm && entry.layer != LayerKind::kRecurrent) {
    entry.layer = LayerKind::kUnknown;
  }
}

}  // namespace

uint32_t AddStep(Table& table, std::string description) {
  table.steps.push_back(std::move(description));
  return static_cast<uint32_t>(table.steps.size() - 1);
}

void RecordStep(Entry& entry, uint32_t step) {
  // Each step may wrap the tensor in another view, and reading a view recurses through all of them.
  if (entry.steps.size() >= kMaxDepth) {
    Refuse("more than the limit of {} steps touch this tensor", kMaxDepth);
  }
  entry.steps.push_back(step);
}

void RefuseSharedName(const Entry& first, const Entry& second) {
  const auto origin = [](const Entry& entry) {
    return Quote(entry.sources.empty() ? entry.name : entry.sources[0]);
  };
  Refuse("two tensors, from {} and {}, would both be named {}; rename or drop one in a recipe",
         origin(first), origin(second), Quote(second.name));
}

bool IsUndecidedMatrix(const Entry& entry) {
  return entry.decision == Decision::kUndecided && entry.tensor.rank() == 2 &&
         IsFloating(entry.tensor.dtype());
}

void TransposeEntry(Entry& entry) {
  if (entry.decision == Decision::kTransposed) {
    Refuse("it would be transposed twice; narrow the pattern so that only one step transposes it");
  }
  entry.tensor = entry.tensor.Transpose();
  entry.decision = Decision::kTransposed;
}

void KeepEntry(Entry& entry) {
  if (entry.decision == Decision::kTransposed) {
    Refuse(
        "it cannot be kept, since an earlier step transposed it; narrow the pattern, or leave "
        "it out of that step with 'except'");
  }
  entry.decision = Decision::kKept;
}

void PermuteEntry(Entry& entry, const std::vector<int64_t>& order) {
  std::vector<int> axes;
  axes.reserve(order.size());
  for (const int64_t axis : order) axes.push_back(AxisOf(entry.tensor, axis));
  const bool is_matrix = entry.tensor.rank() == 2;
  if (is_matrix && axes == std::vector{1, 0}) {
    TransposeEntry(entry);
    return;
  }
  entry.tensor = entry.tensor.Permute(axes);
  if (is_matrix && entry.decision == Decision::kUndecided) entry.decision = Decision::kKept;
}

Shape FitShape(const Tensor& tensor, Shape shape) {
  const Shape asked = shape;
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    if (std::ranges::min(shape) > 0) *open = tensor.element_count() / ElementCount(shape);
  }
  if (std::ranges::any_of(shape, [](int64_t size) { return size < 0; }) ||
      ElementCount(shape) != tensor.element_count()) {
    Refuse("shape {} cannot be reshaped to {}; correct the sizes", FormatShape(tensor.shape()),
           FormatShape(asked));
  }
  return shape;
}

void ReshapeEntry(Entry& entry, const Shape& shape) {
  Shape fitted = FitShape(entry.tensor, shape);
  if (fitted == entry.tensor.shape()) return;
  entry.tensor = entry.tensor.Reshape(std::move(fitted));
  ForgetClass(entry);
}

void CastEntry(Entry& entry, DType dtype) {
  if (entry.problem.empty() && entry.tensor.dtype() != dtype) {
    entry.tensor = entry.tensor.Cast(dtype);
  }
}

void SliceEntry(Entry& entry, const SliceRange& range) {
  const int axis = AxisOf(entry.tensor, range.axis);
  const int64_t length = entry.tensor.shape()[axis];
  const auto index = [&](int64_t given) { return given < 0 ? given + length : given; };
  const int64_t start = index(range.start);
  const int64_t stop = index(range.stop.value_or(length));
  if (start < 0 || start > stop || stop > length || range.step < 1) {
    Refuse("the slice {}:{}:{} does not lie within axis {} of shape {}", range.start,
           range.stop.value_or(length), range.step, axis, FormatShape(entry.tensor.shape()));
  }
  entry.tensor = entry.tensor.Slice(axis, start, stop, range.step);
}

Entry CopyEntry(const Entry& entry) {
  Entry copy = entry;
  copy.internal_name.clear();
  if (copy.decision == Decision::kKept) copy.decision = Decision::kUndecided;
  ForgetClass(copy);
  return copy;
}

std::vector<Tensor> SplitTensor(const Tensor& tensor, std::vector<int64_t> sizes,
                                const Interleaving& how) {
  const int axis = AxisOf(tensor, how.axis);
  FitSizes(sizes, tensor.shape()[axis]);
  CheckPieces(std::ssize(sizes) * std::max<int64_t>(std::ssize(tensor.pieces()), 1), how);
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    CheckGroups(size, how);
    const int64_t stop = start + size / how.groups;
    std::vector<Tensor> shares;
    shares.reserve(how.groups);
    for (int64_t group = 0; group < how.groups; ++group) {
      shares.push_back(GroupOf(tensor, how, group).Slice(axis, start, stop));
    }
    parts.push_back(Tensor::Concat(shares, axis));
    start = stop;
  }
  return parts;
}

void ConcatEntries(Entry& first, const std::vector<const Entry*>& rest, const Interleaving& how) {
  std::vector<const Tensor*> parts = {&first.tensor};
  for (const Entry* part : rest) {
    Inherit(first, *part);
    parts.push_back(&part->tensor);
  }
  int64_t pieces = 0;
  for (const Tensor* part : parts) {
    CheckGroups(part->shape()[AxisOf(*part, how.axis)], how);
    pieces += std::max<int64_t>(std::ssize(part->pieces()), 1);
  }
  CheckPieces(pieces, how);
  std::vector<Tensor> shares;
  shares.reserve(how.groups * parts.size());
  for (int64_t group = 0; group < how.groups; ++group) {
    for (const Tensor* part : parts) shares.push_back(GroupOf(*part, how, group));
  }
  first.tensor = Tensor::Concat(shares, AxisOf(first.tensor, how.axis));
  first.sources = JoinedSources(first, rest);
  first.internal_name.clear();
}

}  // namespace pdconv
