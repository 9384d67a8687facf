// The actions that a recipe's verbs share with the flags.
#pragma once

#include <utility>

#include "common/mapping/recipe/step.h"
#include "common/tensor/table.h"

namespace pdconv {

// Returns an action that calls `edit(entry, matched)` for each part of the matched tensor.
template <typename Edit>
Action EachPart(Edit edit) {
  return [edit = std::move(edit)](MatchedTensor& matched) {
    for (const TableEditor::Id id : matched.parts) {
      Entry& entry = matched.context.tensors.at(id);
      matched.context.tensor = &entry.tensor;
      edit(entry, matched);
    }
  };
}

// Transposes matrices, and skips those that were kept. It also skips a recurrent layer's weights,
// indices and masks, unless the pattern spells out their names.
Action TransposeAction();
// Decides that matrices are not transposed. It refuses one that already is, unless the pattern is a
// bare `*`, which means "the rest".
Action KeepAction();
Action DropAction();
// Casts the floating tensors other than BatchNorm's, as --dtype does.
Action PrecisionAction(DType dtype);

}  // namespace pdconv
