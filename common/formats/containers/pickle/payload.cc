#include "common/formats/containers/pickle/payload.h"

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <charconv>
#include <iterator>

#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/storage/bytes/byte_reader.h"
#include "common/storage/bytes/encoded_source.h"

namespace pdconv::pickle {
namespace {

using Sink = EncodedSource::Sink;
using Spelling = Span::Spelling;

constexpr uint64_t kPieceBytes = 256 * kKiB;

[[noreturn]] void RefuseSpelling() {
  Refuse("its pickle spells bytes wrongly; it is damaged, so save or fetch it again");
}

// Protocol 2 writes byte 0xNN as the UTF-8 of U+00NN. Weights are close to random bytes, so a
// branch on their values would be mispredicted half the time. That is why the inner loop has none.
void DecodeLatin1(const Source& text, const Sink& sink) {
  std::vector<uint8_t> piece(std::min(text.size(), kPieceBytes));
  unsigned previous = 0;
  unsigned faults = 0;
  for (uint64_t offset = 0; offset < text.size(); offset += kPieceBytes) {
    const std::span bytes = std::span(piece).first(std::min(text.size() - offset, kPieceBytes));
    text.Read(offset, std::as_writable_bytes(bytes));
    size_t length = 0;
    for (const unsigned byte : bytes) {
      const auto after_lead = static_cast<unsigned>((previous & 0xFE) == 0xC2);
      const auto lead = static_cast<unsigned>((byte & 0xFE) == 0xC2);
      faults |= (byte >> 7 & ~lead) ^ after_lead;
      faults |= byte >> 6 & after_lead & 1;
      bytes[length] = static_cast<uint8_t>(byte | (previous & after_lead) << 6);
      length += 1 - lead;
      previous = byte;
    }
    if (faults != 0) RefuseSpelling();
    sink(std::as_bytes(bytes.first(length)));
  }
  if (previous >= 0xC0) RefuseSpelling();
}

char32_t ReadHex(ByteReader& reader, size_t length) {
  const std::string_view digits = reader.View(length);
  uint32_t value = 0;
  if (std::from_chars(digits.begin(), digits.end(), value, 16).ptr != digits.end()) {
    RefuseSpelling();
  }
  return value;
}

// Reads one character of protocol 0, whose writers always escape a backslash.
char32_t ReadEscaped(ByteReader& reader) {
  const auto first = reader.Read<uint8_t>();
  if (first != '\\') return first;
  switch (const auto second = reader.Read<uint8_t>()) {
    case 'x':
      return ReadHex(reader, 2);
    case 'u':
      return ReadHex(reader, 4);
    case 'U':
      return ReadHex(reader, 8);
    case 'n':
      return '\n';
    case 'r':
      return '\r';
    case 't':
      return '\t';
    case '\\':
    case '\'':
    case '"':
      return second;
    default:
      RefuseSpelling();
  }
}

void DecodeEscapes(const SourcePtr& text, const Sink& sink) {
  ByteReader reader(text);
  std::vector<std::byte> piece;
  while (reader.remaining() > 0) {
    const char32_t character = ReadEscaped(reader);
    if (character > UINT8_MAX) RefuseSpelling();
    piece.push_back(static_cast<std::byte>(character));
    if (piece.size() == kPieceBytes || reader.remaining() == 0) {
      sink(piece);
      piece.clear();
    }
  }
}

// The bytes of a string as they stand in the pickle.
struct Spelled {
  SourcePtr source;
  Spelling spelling;

  void Decode(const Sink& sink) const {
    if (spelling == Spelling::kUtf8) return DecodeLatin1(*source, sink);
    DecodeEscapes(source, sink);
  }

  std::string Decode() const {
    std::string bytes;
    Decode([&](std::span<const std::byte> piece) {
      bytes.append(reinterpret_cast<const char*>(piece.data()), piece.size());
    });
    return bytes;
  }
};

Spelled SpellingOf(Value bytes) {
  if (bytes.IsCallOf("", "bytearray") && bytes.args().size() > 0) bytes = bytes.args()[0];
  if (bytes.IsCallOf("", "bytes") || bytes.IsCallOf("", "bytearray")) {
    return {MemorySource(""), Spelling::kRaw};
  }
  if (bytes.IsCallOf("_codecs", "encode")) {
    if (!bytes.args()[1].Equals("latin1")) RefuseSpelling();
    bytes = bytes.args()[0];
  }
  if (!bytes.is_string()) RefuseSpelling();
  const Heap& heap = bytes.heap();
  if (const auto text = heap.ShortStringOf(bytes.word())) {
    return {MemorySource(std::string(*text)),
            bytes.kind() == Kind::kText ? Spelling::kUtf8 : Spelling::kRaw};
  }
  const Span span = heap.SpanOf(bytes.word());
  return {Subrange(heap.source(), span.offset, span.length), span.spelling};
}

}  // namespace

SourcePtr PayloadOf(Value bytes, uint64_t size, const std::string& label) {
  Spelled spelled = SpellingOf(bytes);
  if (spelled.spelling != Spelling::kRaw && spelled.source->size() <= Heap::kMaxShortString) {
    spelled = {MemorySource(spelled.Decode()), Spelling::kRaw};
  }
  const bool raw = spelled.spelling == Spelling::kRaw;
  if (raw ? spelled.source->size() != size : spelled.source->size() < size) {
    Refuse("its shape needs {} bytes, but it has {}; it is damaged, so save or fetch it again",
           size, spelled.source->size());
  }
  if (raw) return spelled.source;
  return std::make_shared<EncodedSource>(size, label,
                                         [spelled](const Sink& sink) { spelled.Decode(sink); });
}

SourcePtr PayloadOf(Value bytes) {
  const Spelled spelled = SpellingOf(bytes);
  return spelled.spelling == Spelling::kRaw ? spelled.source : MemorySource(spelled.Decode());
}

std::string ReadSpan(const SourcePtr& source, const Span& span) {
  if (span.spelling == Spelling::kRaw || span.spelling == Spelling::kUtf8) {
    return ReadBytes(*source, span.offset, span.length);
  }
  const SourcePtr escaped = Subrange(source, span.offset, span.length);
  if (span.spelling == Spelling::kPythonEscapes) return Spelled{escaped, span.spelling}.Decode();
  std::string text;
  for (ByteReader reader(escaped); reader.remaining() > 0;) {
    boost::locale::utf::utf_traits<char>::encode(ReadEscaped(reader), std::back_inserter(text));
  }
  return text;
}

}  // namespace pdconv::pickle
