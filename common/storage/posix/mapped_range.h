#pragma once

#include <cstdint>
#include <string_view>

#include "common/storage/bytes/source.h"
#include "common/storage/posix/os.h"

namespace pdconv {

// Maps a range of the file, calls `visit` with it, and unmaps it again, so that mapped input does
// not pile up in resident memory. Returns false if the file cannot be mapped. If the file shrinks
// or the disk fails meanwhile, `visit` sees zeros instead of SIGBUS, and this then fails with
// kRetry.
bool VisitMappedRange(const Descriptor& file, uint64_t offset, uint64_t length,
                      std::string_view path, const Source::Visitor& visit);

}  // namespace pdconv
