// The pickle has no frames, so a reader takes each payload straight from the file. What all arrays
// share is memoized, which leaves about 25 bytes for each beside its name.
//
//   file  = PROTO 4, EMPTY_DICT, { name array SETITEM }, STOP
//   array = _reconstruct(ndarray, (0,), b'b'), BUILD with (1, shape, dtype, False, payload)

#include <fmt/core.h>

#include <bitset>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/formats/literals.h"
#include "common/formats/paddle/pdparams.h"

namespace pdconv::paddle {
namespace {

// NumPy's letter for the kind of a type.
char NumpyKind(DType dtype) {
  if (dtype == DType::kBool) return 'b';
  if (dtype == DType::kUInt8 || dtype == DType::kBFloat16) return 'u';
  if (IsComplex(dtype)) return 'c';
  return IsFloating(dtype) ? 'f' : 'i';
}

class ArrayDictPickler {
 public:
  // The opcodes since the last payload, up to this entry's.
  std::string BeforePayload(const Entry& entry) {
    String(entry.name);
    EmptyArray();
    bytes_ += kMark;
    Integer(1);
    bytes_ += kMark;
    for (const int64_t size : entry.tensor.shape()) Integer(size);
    bytes_ += kTuple;
    Type(entry.tensor.dtype());
    bytes_ += kFalse;
    PayloadLength(entry.tensor.byte_count());
    std::string exact = bytes_;  // A copy has no spare capacity.
    bytes_.assign({kTuple, kBuild, kSetItem});
    return exact;
  }

  std::string Finish() { return bytes_ + kStop; }

 private:
  static constexpr char kMark = '(', kTuple = 't', kReduce = 'R', kBuild = 'b', kSetItem = 's',
                        kStop = '.', kNone = 'N', kTrue = '\x88', kFalse = '\x89', kGlobal = 'c',
                        kPut = 'q', kGet = 'h', kByteInt = 'K', kInt = 'J', kLong = '\x8a',
                        kUnicode = 'X', kShortBytes = 'C', kBytes = 'B', kLongBytes = '\x8e';
  // Memo slots. Each dtype has the one of its own number.
  static constexpr int kFunctionSlot = kDTypeCount, kArgumentsSlot = kDTypeCount + 1;

  template <typename Write>
  void Memoized(int slot, const Write& write) {
    const bool known = memoized_[slot];
    if (!known) write();
    memoized_[slot] = true;
    bytes_ += {known ? kGet : kPut, static_cast<char>(slot)};
  }

  void Global(std::string_view module, std::string_view name) {
    bytes_ += fmt::format("{}{}\n{}\n", kGlobal, module, name);
  }

  void String(std::string_view text) {
    bytes_ += kUnicode;
    AppendNumber<uint32_t>(bytes_, text.size());
    bytes_ += text;
  }

  void Integer(int64_t value) {
    if (std::in_range<uint8_t>(value)) {
      bytes_ += {kByteInt, static_cast<char>(value)};
    } else if (std::in_range<int32_t>(value)) {
      bytes_ += kInt;
      AppendNumber<int32_t>(bytes_, static_cast<int32_t>(value));
    } else {
      bytes_ += {kLong, sizeof value};
      AppendNumber<int64_t>(bytes_, value);
    }
  }

  void PayloadLength(uint64_t length) {
    if (std::in_range<uint32_t>(length)) {
      bytes_ += kBytes;
      AppendNumber<uint32_t>(bytes_, length);
    } else {
      bytes_ += kLongBytes;
      AppendNumber<uint64_t>(bytes_, length);
    }
  }

  void EmptyArray() {
    // NumPy 2 still answers to this spelling, and NumPy 1 knows no other.
    Memoized(kFunctionSlot, [&] { Global("numpy.core.multiarray", "_reconstruct"); });
    Memoized(kArgumentsSlot, [&] {
      bytes_ += kMark;
      Global("numpy", "ndarray");
      bytes_ += {kMark, kByteInt, 0, kTuple, kShortBytes, 1, 'b', kTuple};
    });
    bytes_ += kReduce;
  }

  void Type(DType dtype) {
    Memoized(static_cast<int>(dtype), [&] {
      Global("numpy", "dtype");
      bytes_ += kMark;
      String(fmt::format("{}{}", NumpyKind(dtype), ElementBytes(dtype)));
      bytes_ += {kFalse, kTrue, kTuple, kReduce, kMark};
      Integer(3);
      String(ElementBytes(dtype) == 1 ? "|" : "<");
      bytes_ += {kNone, kNone, kNone};
      for (const int64_t field : {-1, -1, 0}) Integer(field);
      bytes_ += {kTuple, kBuild};
    });
  }

  std::string bytes_{kPdparamsOpening};
  std::bitset<kArgumentsSlot + 1> memoized_;
};

}  // namespace

OutputFile LayOutPdparams(std::span<const Entry> entries) {
  ArrayDictPickler pickler;
  OutputFile file;
  file.segments.reserve(entries.size() + 1);
  for (const Entry& entry : entries) {
    if (entry.name == kNameTableKey || entry.name == kSliceTableKey) {
      Refuse("Paddle reserves the name {}; rename or drop that tensor", Quote(entry.name));
    }
    file.segments.push_back({pickler.BeforePayload(entry), entry.tensor, entry.name});
  }
  file.segments.push_back({pickler.Finish()});
  return file;
}

}  // namespace pdconv::paddle
