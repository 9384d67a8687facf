// Reads the numbers, strings and arrays of a Torch7 file, in binary or in ascii.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/storage/bytes/byte_reader.h"
#include "common/storage/inputs/inputs.h"
#include "common/tensor/tensor.h"

namespace pdconv::torch7 {

// A binary file uses its writer's C `long`, without recording whether that had 8 or 4 bytes. In an
// ascii file, numbers are text and each write ends with a newline, but strings and arrays of bytes
// are stored raw.
enum class Mode { kBinary, kBinaryShortLong, kAscii };

struct Elements {
  SourcePtr bytes;
  // The type of those bytes, which may be narrower or wider than the storage's own type.
  DType stored;
};

class Stream {
 public:
  // `label` names the file in errors from decoding its arrays.
  Stream(SourcePtr file, Mode mode, std::string label, const Inputs& inputs)
      : reader_(std::move(file)), mode_(mode), label_(std::move(label)), inputs_(inputs) {}

  int32_t Int();
  int64_t Long();
  double Double();
  // Reads a length and a string of that length, and returns at most its first `max_bytes`.
  std::string String(uint64_t max_bytes);
  // Reads a count, and returns that many elements as a source, without reading them.
  Elements Array(DType dtype);

  // Fails unless the file ends here.
  void ExpectEnd();
  [[noreturn]] void RefuseHere(std::string_view fault) const;

 private:
  template <typename T>
  T Number();
  void SkipNewline();
  // Consumes the rest of the line, however long, and returns it as a source.
  SourcePtr TakeLine();

  ByteReader reader_;
  Mode mode_;
  std::string label_;
  const Inputs& inputs_;
};

}  // namespace pdconv::torch7
