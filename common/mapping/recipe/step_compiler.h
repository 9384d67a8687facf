#pragma once

#include "common/mapping/recipe/step.h"
#include "common/mapping/recipe/verbs.h"
#include "common/mapping/recipe/yaml.h"

namespace pdconv {

// Checks the keys of one step against the table of verbs, and compiles them into `step`, whose
// label gains the verbs' names. Fails with kInvalid, and leaves it to the caller to name the line.
// It leaves out the items of a block, such as `let` or `steps`.
void CompileStep(const Yaml& yaml, FileCompiler& compiler, Step& step);

// Compiles the items that CompileStep() left out, if there are any. Errors name the item's line.
void CompileBlockItems(const Yaml& yaml, FileCompiler& compiler, Step& step);

}  // namespace pdconv
