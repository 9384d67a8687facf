#include "common/tensor/element_op.h"

#include <bit>
#include <cstring>

#include "common/base/error.h"
#include "common/tensor/kernels/cast.h"

namespace pdconv {
namespace {

template <typename Word, typename Change>
void ChangeEach(const std::byte* in, std::byte* out, int64_t count, const Change& change) {
  for (int64_t index = 0; index < count; ++index) {
    Word word;
    std::memcpy(&word, in + index * sizeof word, sizeof word);
    word = static_cast<Word>(change(word, index));
    std::memcpy(out + index * sizeof word, &word, sizeof word);
  }
}

// Applies an operation other than a cast to `count` words. Each word is a real number or one half
// of a complex number.
template <typename Word>
void ChangeWords(const ElementOp& op, const std::byte* in, std::byte* out, int64_t count) {
  static constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);
  const auto each = [&](const auto& change) { ChangeEach<Word>(in, out, count, change); };
  if (op.kind == ElementOp::Kind::kSwapBytes) {
    each([](Word word, int64_t) { return std::byteswap(word); });
  } else if (op.kind == ElementOp::Kind::kConjugate) {
    each([](Word word, int64_t index) { return index % 2 == 0 ? word : word ^ kSign; });
  } else if (IsFloating(ComponentType(op.from))) {
    each([](Word word, int64_t) { return word ^ kSign; });
  } else {
    each([](Word word, int64_t) { return 0 - word; });
  }
}

}  // namespace

void Apply(const ElementOp& op, const std::byte* in, std::byte* out, int64_t count) {
  const DType component = ComponentType(op.from);
  if (IsComplex(op.from)) count *= 2;
  if (op.kind == ElementOp::Kind::kCast) {
    return CastElements(component, ComponentType(op.to), in, out, count);
  }
  switch (ElementBytes(component)) {
    case 1:
      return ChangeWords<uint8_t>(op, in, out, count);
    case 2:
      return ChangeWords<uint16_t>(op, in, out, count);
    case 4:
      return ChangeWords<uint32_t>(op, in, out, count);
    case 8:
      return ChangeWords<uint64_t>(op, in, out, count);
    default:
      Fail(ErrorKind::kInternal, "internal error: no operation suits {}", Name(op.from));
  }
}

}  // namespace pdconv
