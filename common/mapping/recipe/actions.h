// What the keys of a step do to the tensors that it matches.
#pragma once

#include <vector>

#include "common/mapping/recipe/step.h"
#include "common/mapping/recipe/yaml.h"

namespace pdconv {

// Passes over all but matrices, those that were kept, and a recurrent layer's weights unless the
// pattern spells them out.
Action TransposeAction();
// A bare `*` means "the rest", and passes over what was transposed.
Action KeepAction();
Action DropAction();
// Casts floating tensors other than BatchNorm's, as --dtype does.
Action PrecisionAction(DType dtype);
// `names` has one for each of the step's patterns.
Action RenameAction(std::vector<NameTemplate> names);

// The actions among the keys of `step`, in the order written, except that names are given last.
std::vector<Action> ParseActions(const Yaml& step, const Scope& scope);

}  // namespace pdconv
