// The pickle has no frames, so a reader can take each array's data straight from the file. The
// objects that all arrays share are memoized, so each array adds only about 25 bytes and its name.
//
//   file  = PROTO 4, EMPTY_DICT, { name array SETITEM }, STOP
//   array = _reconstruct(ndarray, (0,), b'b'), BUILD with (1, shape, dtype, False, payload)

#include <bitset>
#include <format>
#include <functional>
#include <utility>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/formats/containers/pickle/opcode.h"
#include "common/formats/paddle/pdparams.h"
#include "common/formats/segments.h"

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
  explicit ArrayDictPickler(std::string_view opening) : bytes_(opening) {}

  // Returns the opcodes that go between the previous array's data and this entry's.
  std::string BeforePayload(const Entry& entry) {
    String(entry.name);
    EmptyArray();
    Emit(kMark);
    Integer(1);
    Emit(kMark);
    for (const int64_t size : entry.tensor.shape()) Integer(size);
    Emit(kTuple);
    Type(entry.tensor.dtype());
    Emit(kNewFalse);
    PayloadLength(entry.tensor.byte_count());
    std::string exact = bytes_;  // A copy has no spare capacity.
    bytes_.clear();
    Emit(kTuple, kBuild, kSetItem);
    return exact;
  }

  std::string Finish() {
    Emit(kStop);
    return bytes_;
  }

 private:
  using enum pickle::Opcode;

  // Each dtype is memoized in the slot of its own number, and these slots follow.
  static constexpr int kFunctionSlot = kDTypeCount;
  static constexpr int kArgumentsSlot = kDTypeCount + 1;

  // Appends opcodes and one-byte arguments.
  void Emit(auto... bytes) { (bytes_.push_back(static_cast<char>(bytes)), ...); }

  void Memoized(int slot, const std::function<void()>& write) {
    const bool known = memoized_[slot];
    if (!known) write();
    memoized_[slot] = true;
    Emit(known ? kBinGet : kBinPut, slot);
  }

  void Global(std::string_view module, std::string_view name) {
    Emit(kGlobal);
    bytes_ += std::format("{}\n{}\n", module, name);
  }

  void String(std::string_view text) {
    Emit(kBinUnicode);
    AppendNumber<uint32_t>(bytes_, text.size());
    bytes_ += text;
  }

  void Integer(int64_t value) {
    if (std::in_range<uint8_t>(value)) {
      Emit(kBinInt1, value);
    } else if (std::in_range<int32_t>(value)) {
      Emit(kBinInt);
      AppendNumber<int32_t>(bytes_, static_cast<int32_t>(value));
    } else {
      Emit(kLong1, sizeof value);
      AppendNumber<int64_t>(bytes_, value);
    }
  }

  void PayloadLength(uint64_t length) {
    if (std::in_range<uint32_t>(length)) {
      Emit(kBinBytes);
      AppendNumber<uint32_t>(bytes_, length);
    } else {
      Emit(kBinBytes8);
      AppendNumber<uint64_t>(bytes_, length);
    }
  }

  void EmptyArray() {
    // NumPy 2 moved this module but still accepts the old name, which is the only one NumPy 1
    // knows.
    Memoized(kFunctionSlot, [&] { Global("numpy.core.multiarray", "_reconstruct"); });
    Memoized(kArgumentsSlot, [&] {
      Emit(kMark);
      Global("numpy", "ndarray");
      Emit(kBinInt1, 0, kTuple1, kShortBinBytes, 1, 'b', kTuple);
    });
    Emit(kReduce);
  }

  void Type(DType dtype) {
    Memoized(static_cast<int>(dtype), [&] {
      Global("numpy", "dtype");
      String(std::format("{}{}", NumpyKind(dtype), ElementBytes(dtype)));
      Emit(kNewFalse, kNewTrue, kTuple3, kReduce, kMark, kBinInt1, 3);
      String(ElementBytes(dtype) == 1 ? "|" : "<");
      Emit(kNone, kNone, kNone);
      for (const int64_t field : {-1, -1, 0}) Integer(field);
      Emit(kTuple, kBuild);
    });
  }

  std::string bytes_;
  std::bitset<kArgumentsSlot + 1> memoized_;
};

}  // namespace

OutputFile LayOutPdparams(std::span<const Entry> entries, Layout layout) {
  ArrayDictPickler pickler(layout == Layout::kTorch ? kTorchLayoutOpening : kPdparamsOpening);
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
