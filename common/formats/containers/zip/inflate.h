#pragma once

#include "common/storage/bytes/encoded_source.h"

namespace pdconv {

enum class Framing { kRaw, kGzip };

// Inflates `compressed` and feeds the result to `sink`, in pieces of up to 256 KiB. A gzip's CRC is
// checked. Fails with kInvalid on damage. There is no limit on the size, so `sink` must throw if it
// gets too much.
void Inflate(const Source& compressed, Framing framing, const EncodedSource::Sink& sink);

}  // namespace pdconv
