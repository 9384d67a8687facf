#pragma once

#include "common/storage/bytes/encoded_source.h"

namespace pdconv {

enum class Framing { kRaw, kGzip };

// Feeds what `compressed` inflates to to `sink`, in pieces of 256 KiB, and checks gzip's CRC. Fails
// with kInvalid on damage. Only `sink`, by throwing, limits the size.
void Inflate(const Source& compressed, Framing framing, const EncodedSource::Sink& sink);

}  // namespace pdconv
