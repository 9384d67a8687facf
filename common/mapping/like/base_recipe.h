// The first stage of a mapping: its recipe or table, before any flag.
#pragma once

#include <string>
#include <string_view>

#include "common/mapping/mapping.h"

namespace pdconv::like {

// The built-in recipe that ApplyMapping() would run on `table`, or "".
std::string BuiltinRecipeFor(const Table& table, const MappingOptions& options, Inputs& inputs);

// `table` after the recipe or table of `options`, and none of the flags.
Table AfterBase(Table table, MappingOptions options, Inputs& inputs);

}  // namespace pdconv::like
