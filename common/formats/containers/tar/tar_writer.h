// Tar archives: each member is a header block of 512 bytes, then its bytes padded to whole blocks.
#pragma once

#include <string_view>

#include "common/tensor/output.h"

namespace pdconv::tar {

// Adds a file of any size and name, in GNU's dialect, with no date or owner.
// If `content` has a tensor, it has a name.
void AppendMember(OutputFile& archive, std::string_view name, Segment content);
void AppendEnd(OutputFile& archive);

}  // namespace pdconv::tar
