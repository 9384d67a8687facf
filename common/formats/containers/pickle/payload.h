#pragma once

#include <cstdint>
#include <string>

#include "common/formats/containers/pickle/value.h"

namespace pdconv::pickle {

// The `size` bytes of a bytes object, however its protocol spells them. Reads nothing: text becomes
// an EncodedSource, which `label` names in errors. Fails with kInvalid if the size is another.
SourcePtr PayloadOf(Value bytes, uint64_t size, const std::string& label);

// The same for a size that is not known. Text is decoded into memory.
SourcePtr PayloadOf(Value bytes);

// A span as a string: UTF-8 if it is text.
std::string ReadSpan(const SourcePtr& source, const Span& span);

}  // namespace pdconv::pickle
