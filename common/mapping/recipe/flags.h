// The flags --drop, --keep, --transpose and --dtype, which run as steps after the recipe.
#pragma once

#include <optional>
#include <vector>

#include "common/mapping/options.h"
#include "common/mapping/recipe/step.h"
#include "common/tensor/table.h"

namespace pdconv {

// Returns the steps in the order above. `dtype` stands in for `options.dtype`, which a target
// overrules. Fails with kUsage on a malformed pattern.
std::vector<Step> FlagSteps(const MappingOptions& options, std::optional<DType> dtype);

// Adds a note to `table` if --dtype left tensors of a BatchNorm in another type.
void NoteUncastBatchNorm(Table& table, DType dtype);

}  // namespace pdconv
