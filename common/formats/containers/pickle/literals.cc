#include "common/formats/containers/pickle/literals.h"

#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/formats/containers/pickle/payload.h"

namespace pdconv::pickle {
namespace {

constexpr uint64_t kMaxNumberBytes = 8 * kKiB;

}  // namespace

void RefusePickle(const ByteReader& reader, std::string_view fault) {
  Refuse("its pickle {} at byte {}; it is damaged, so save or fetch it again", fault,
         reader.position());
}

Word Literals::String(Kind kind, uint64_t length) {
  if (length <= Heap::kMaxShortString) return heap_.NewShortString(kind, reader_.View(length));
  const Span span = {reader_.position(), length,
                     kind == Kind::kText ? Span::Spelling::kUtf8 : Span::Spelling::kRaw};
  reader_.Skip(length);
  return heap_.NewSpan(kind, span);
}

Word Literals::Long(uint64_t length) {
  if (length > sizeof(int64_t)) return Float(length);
  const std::string_view bytes = reader_.View(length);
  uint64_t value = !bytes.empty() && (bytes.back() & 0x80) != 0 ? ~uint64_t{0} : 0;
  for (size_t i = bytes.size(); i-- > 0;) value = value << 8 | static_cast<uint8_t>(bytes[i]);
  return heap_.NewInt(static_cast<int64_t>(value));
}

Word Literals::Float(uint64_t length) {
  reader_.Skip(length);
  return Heap::kFloat;
}

Word Literals::IntLine() {
  std::string line = reader_.ReadLine(kMaxNumberBytes);
  if (line == "00") return Heap::kFalse;
  if (line == "01") return Heap::kTrue;
  if (line.ends_with('L')) line.pop_back();
  if (const auto value = ParseInteger<int64_t>(line)) return heap_.NewInt(*value);
  if (line.find_first_not_of("-0123456789") != std::string::npos) {
    RefusePickle(reader_, "has a bad integer");
  }
  return Heap::kFloat;
}

Word Literals::FloatLine() {
  reader_.ReadLine(kMaxNumberBytes);
  return Heap::kFloat;
}

Span Literals::SkipLine(Span::Spelling spelling) {
  const uint64_t start = reader_.position();
  for (;;) {
    const std::string_view ahead = reader_.Peek();
    if (ahead.empty()) RefusePickle(reader_, "is cut short");
    const size_t end = ahead.find('\n');
    reader_.Skip(end == std::string_view::npos ? ahead.size() : end + 1);
    if (end != std::string_view::npos) return {start, reader_.position() - 1 - start, spelling};
  }
}

Word Literals::Unescaped(Kind kind, const Span& span) {
  // A byte of Latin-1 may become two of UTF-8.
  if (2 * span.length > Heap::kMaxShortString) return heap_.NewSpan(kind, span);
  return heap_.NewShortString(kind, ReadSpan(heap_.source(), span));
}

Word Literals::BytesLine() {
  const Span quoted = SkipLine(Span::Spelling::kPythonEscapes);
  if (quoted.length < 2) RefusePickle(reader_, "has a string without quotes");
  return Unescaped(Kind::kBytes, {quoted.offset + 1, quoted.length - 2, quoted.spelling});
}

Word Literals::TextLine() {
  return Unescaped(Kind::kText, SkipLine(Span::Spelling::kUnicodeEscapes));
}

Word Literals::NameLine() {
  const std::string line = reader_.ReadLine(4 * kKiB);
  // Long names are cut. TorchScript's module names grow with nesting, but only their start is used.
  return heap_.NewShortString(Kind::kText, line.substr(0, Heap::kMaxShortString));
}

uint64_t Literals::IndexLine() {
  const auto index = ParseInteger<uint64_t>(reader_.ReadLine(kMaxNumberBytes));
  if (!index) RefusePickle(reader_, "has a bad memo index");
  return *index;
}

}  // namespace pdconv::pickle
