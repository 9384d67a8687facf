// The patterns of recipes and flags, for a program that matches names of its own in the same way.
#pragma once

#include "common/mapping/edit/pattern.h"  // IWYU pragma: export
