// The first stage of a mapping: its recipe or table, before any flag.
#pragma once

#include "common/mapping/mapping.h"

namespace pdconv::like {

// `table` after the recipe or table of `options`, and none of the flags.
Table AfterBase(Table table, MappingOptions options, Inputs& inputs);

}  // namespace pdconv::like
