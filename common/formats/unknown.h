#pragma once

#include "common/formats/reader.h"

namespace pdconv {

// Refuses an input that no reader recognizes, and says what it seems to be and what to do.
[[noreturn]] void RefuseUnknownInput(const Input& input);

}  // namespace pdconv
