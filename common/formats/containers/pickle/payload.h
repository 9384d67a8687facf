// Gets at the long strings of a pickle, which hold tensors' data. Protocol 3 and later store bytes
// as they are. Earlier protocols spell them as text, which has to be decoded.
#pragma once

#include <cstdint>
#include <string>

#include "common/formats/containers/pickle/value.h"

namespace pdconv::pickle {

// Returns the content of a bytes object as a source, without reading it. Bytes that are spelled as
// text become an EncodedSource, which `label` names in errors. Fails with kInvalid unless there are
// `size` bytes.
SourcePtr PayloadOf(Value bytes, uint64_t size, const std::string& label);

// Does the same when the size is not known. Text is then decoded into memory at once.
SourcePtr PayloadOf(Value bytes);

// Reads a span into a string, which is UTF-8 if the span is text.
std::string ReadSpan(const SourcePtr& source, const Span& span);

}  // namespace pdconv::pickle
