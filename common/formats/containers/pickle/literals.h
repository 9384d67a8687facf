// Reads the operands of the opcodes that push a number, a string or a name.
#pragma once

#include <cstdint>

#include "common/formats/containers/pickle/heap.h"
#include "common/storage/bytes/byte_reader.h"

namespace pdconv::pickle {

// Each method consumes one operand from the reader.
class Literals {
 public:
  Literals(ByteReader& reader, Heap& heap) : reader_(reader), heap_(heap) {}

  // Reads a length of type `Length`, and then a string of that length.
  template <typename Length>
  Word Counted(Kind kind) {
    return String(kind, reader_.Read<Length>());
  }
  // Reads a two's complement integer of `length` bytes.
  Word Long(uint64_t length);
  Word Float(uint64_t length);

  // Protocol 0's operands, which are lines of text.
  Word IntLine();
  Word FloatLine();
  Word BytesLine();
  Word TextLine();
  Word NameLine();
  uint64_t IndexLine();

 private:
  Word String(Kind kind, uint64_t length);
  Span SkipLine(Span::Spelling spelling);
  Word Unescaped(Kind kind, const Span& span);

  ByteReader& reader_;
  Heap& heap_;
};

// Fails with kInvalid, and gives the reader's position in the message.
[[noreturn]] void RefusePickle(const ByteReader& reader, std::string_view fault);

}  // namespace pdconv::pickle
