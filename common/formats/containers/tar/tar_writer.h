// Writes tar archives. Each member is a 512-byte header and then its bytes, padded to whole blocks.
#pragma once

#include <string_view>

#include "common/tensor/output.h"

namespace pdconv::tar {

// Adds a file of any size and name, in GNU's dialect, with no date or owner. If `content` has a
// tensor, its Segment::name must not be empty.
void AppendMember(OutputFile& archive, std::string_view name, Segment content);
void AppendEnd(OutputFile& archive);

}  // namespace pdconv::tar
