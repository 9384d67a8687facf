#pragma once

#include <vector>

#include "common/tensor/output.h"
#include "pdconv/v1/conversion.pb.h"

namespace pdconv {

// The files of `output` that `part` writes, in their order. Every file goes to exactly one part,
// the same on every machine, and the parts are about equal in bytes.
std::vector<const OutputFile*> FilesOfPart(const Output& output, const v1::Part& part);

}  // namespace pdconv
