#include "common/mapping/recipe/actions.h"

#include "common/base/error.h"
#include "common/mapping/edit/edits.h"

namespace pdconv {
namespace {

bool SpellsOutRecurrentWeight(const Pattern& pattern) {
  return pattern.only_name() != nullptr || pattern.text().contains("_ih") ||
         pattern.text().contains("_hh");
}

// A pattern that ends in a wildcard is meant for weights, though it may also match a tensor of
// integers such as position_ids or relative_position_index.
bool IsIndexOrMask(const Entry& entry, const MatchedTensor& matched) {
  return !IsFloating(entry.tensor.dtype()) && matched.context.pattern->ends_in_wildcard() &&
         !matched.context.tensors.at(matched.parts[0]).name.ends_with("weight");
}

}  // namespace

Action TransposeAction() {
  return EachPart([](Entry& entry, MatchedTensor& matched) {
    if (entry.tensor.rank() != 2) {
      matched.skip_reason = "tensors that are not 2-D, or that stay as they are";
    } else if (entry.decision == Decision::kKept) {
      matched.skip_reason = "tensors that an earlier step keeps, or that are not 2-D";
    } else if (entry.layer == LayerKind::kRecurrent &&
               !SpellsOutRecurrentWeight(*matched.context.pattern)) {
      matched.skip_reason = "weights of recurrent layers, which Paddle stores as PyTorch does";
    } else if (IsIndexOrMask(entry, matched)) {
      matched.skip_reason = "indices and masks, whose names a pattern must spell to their end";
    } else {
      TransposeEntry(entry);
    }
  });
}

Action KeepAction() {
  return EachPart([](Entry& entry, MatchedTensor& matched) {
    if (entry.decision == Decision::kTransposed && matched.context.pattern->text() == "*") {
      matched.skip_reason = "tensors that an earlier step transposed";
    } else if (entry.tensor.rank() == 2 || entry.decision == Decision::kTransposed) {
      KeepEntry(entry);
    }
  });
}

Action DropAction() {
  return [](MatchedTensor& matched) { matched.context.tensors.Remove(matched.parts[0]); };
}

Action PrecisionAction(DType dtype) {
  if (!IsFloating(dtype)) Refuse("'dtype' takes a floating type; use 'cast' for {}", Name(dtype));
  return EachPart([dtype](Entry& entry, MatchedTensor& matched) {
    if (IsFloating(entry.tensor.dtype()) && entry.layer != LayerKind::kBatchNorm) {
      CastEntry(entry, dtype);
    } else {
      matched.skip_reason = "integers and BatchNorm tensors";
    }
  });
}

}  // namespace pdconv
