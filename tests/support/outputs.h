#pragma once

#include <string>

#include "common/tensor/output.h"
#include "tests/support/files.h"
#include "tests/support/tensors.h"

namespace pdconv::testing {

// Writes `output` as `name` in `folder` by plain file I/O, without a job, and returns its path.
inline std::string WriteOutput(const Output& output, const TempFolder& folder,
                               const std::string& name) {
  for (const OutputFile& file : output.files) {
    folder.Write(output.is_folder ? name + "/" + file.path : name, BytesOf(file));
  }
  return folder / name;
}

}  // namespace pdconv::testing
