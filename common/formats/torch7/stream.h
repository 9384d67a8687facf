// The numbers, strings and arrays of a Torch7 file, in either of its modes.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/storage/bytes/byte_reader.h"
#include "common/storage/inputs/inputs.h"
#include "common/tensor/tensor.h"

namespace pdconv::torch7 {

// Binary files have the writer's C `long`, and do not record its size. In ascii files numbers are
// text and each write ends with a newline, but strings and arrays of bytes stay raw.
enum class Mode { kBinary, kBinaryShortLong, kAscii };

struct Elements {
  SourcePtr bytes;
  // May be narrower or wider than the storage's own type.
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
  // A string after its length. Only its first `keep` bytes are returned.
  std::string String(uint64_t keep);
  // A storage's elements after their count. They are not read.
  Elements Array(DType dtype);

  // Fails unless the file ends here.
  void ExpectEnd();
  [[noreturn]] void RefuseHere(std::string_view fault) const;

 private:
  template <typename T>
  T Number();
  void SkipNewline();
  // The rest of the line, however long.
  SourcePtr TakeLine();

  ByteReader reader_;
  Mode mode_;
  std::string label_;
  const Inputs& inputs_;
};

}  // namespace pdconv::torch7
