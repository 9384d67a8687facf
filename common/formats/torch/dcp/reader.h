// Reads PyTorch's distributed checkpoints (DCP). One is a folder whose ".metadata" pickle says
// where each chunk of each tensor is in the ".distcp" files. Each chunk is a whole torch.save zip.
#pragma once

#include <optional>

#include "common/formats/reader.h"

namespace pdconv::dcp {

std::optional<Checkpoint> ReadFolder(const Input& input);

// Refuses a lone .distcp or .metadata file, either of which could pass for a checkpoint.
std::optional<Checkpoint> RefusePart(const Input& input);

}  // namespace pdconv::dcp
