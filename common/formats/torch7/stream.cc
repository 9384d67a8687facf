#include "common/formats/torch7/stream.h"

#include <algorithm>
#include <charconv>
#include <format>

#include "common/base/checked.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/storage/bytes/encoded_source.h"

namespace pdconv::torch7 {
namespace {

bool IsBlank(char character) { return character == ' ' || character == '\r' || character == '\n'; }

// Parses the numbers in `text`, whose last character is a blank.
template <typename T>
void ParseNumbers(std::string_view text, std::vector<T>& values) {
  const char* position = text.begin();
  while ((position = std::find_if_not(position, text.end(), IsBlank)) != text.end()) {
    const auto [end, error] = std::from_chars(position, text.end(), values.emplace_back());
    if (error != std::errc() || !IsBlank(*end)) {
      const std::string_view word(position, std::find_if(position, text.end(), IsBlank));
      Refuse("{} is not a number of this type; save or fetch it again", Quote(word.substr(0, 40)));
    }
    position = end;
  }
}

// `line` ends with its newline.
template <typename T>
void DecodeNumbers(const Source& line, const EncodedSource::Sink& sink) {
  std::string text;
  std::vector<T> values;
  for (uint64_t offset = 0; offset < line.size(); offset += text.size()) {
    text.resize(std::min(128 * kKiB, line.size() - offset));
    line.Read(offset, std::as_writable_bytes(std::span(text)));
    text.erase(std::find_if(text.rbegin(), text.rend(), IsBlank).base(), text.end());
    if (text.empty()) Refuse("it has something other than numbers; save or fetch it again");
    values.clear();
    ParseNumbers(text, values);
    sink(std::as_bytes(std::span(values)));
  }
}

auto NumberDecoder(DType dtype) {
  if (dtype == DType::kInt16) return DecodeNumbers<int16_t>;
  if (dtype == DType::kInt32) return DecodeNumbers<int32_t>;
  if (dtype == DType::kInt64) return DecodeNumbers<int64_t>;
  return dtype == DType::kFloat32 ? DecodeNumbers<float> : DecodeNumbers<double>;
}

}  // namespace

template <typename T>
T Stream::Number() {
  if (mode_ != Mode::kAscii) return reader_.Read<T>();
  std::string word;
  while (true) {
    const char next = reader_.Read<char>();
    if (!IsBlank(next)) word += next;
    if (word.size() > 64 || (!word.empty() && (next == ' ' || next == '\n'))) break;
  }
  T value{};
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error != std::errc() || end != word.data() + word.size()) RefuseHere("a number should be");
  return value;
}

int32_t Stream::Int() { return Number<int32_t>(); }

int64_t Stream::Long() { return mode_ == Mode::kBinaryShortLong ? Int() : Number<int64_t>(); }

double Stream::Double() { return Number<double>(); }

std::string Stream::String(uint64_t max_bytes) {
  const auto length = CheckedCast<uint64_t>(Int());
  std::string start(reader_.View(std::min(length, max_bytes)));
  reader_.Skip(length - start.size());
  if (length > 0) SkipNewline();
  return start;
}

Elements Stream::Array(DType dtype) {
  const int64_t count = Long();
  DType stored = dtype;
  if (mode_ == Mode::kBinaryShortLong && dtype == DType::kInt64) stored = DType::kInt32;
  if (mode_ == Mode::kAscii && dtype == DType::kFloat16) stored = DType::kFloat32;
  const uint64_t size = CheckedMul(CheckedCast<uint64_t>(count), ElementBytes(stored));
  SourcePtr elements;
  if (mode_ != Mode::kAscii || ElementBytes(stored) == 1 || count == 0) {
    elements = reader_.Take(size);
    if (count > 0) SkipNewline();
  } else {
    std::string label = std::format("{}, the numbers at byte {}", label_, reader_.position());
    const SourcePtr line = TakeLine();
    if (line->size() / 2 < static_cast<uint64_t>(count)) RefuseHere("more numbers should be");
    elements = std::make_shared<EncodedSource>(
        size, std::move(label),
        [line, stored](const EncodedSource::Sink& sink) { NumberDecoder(stored)(*line, sink); });
  }
  return {std::move(elements), stored};
}

void Stream::ExpectEnd() {
  while (reader_.remaining() > 0) {
    if (mode_ != Mode::kAscii || !IsBlank(reader_.Read<char>())) RefuseHere("the file should end");
  }
}

void Stream::RefuseHere(std::string_view fault) const {
  Refuse(
      "at byte {} {}; either this Torch7 file is damaged, or a class in it has a layout of its "
      "own, so save a plain table of the weights",
      reader_.position(), fault);
}

void Stream::SkipNewline() {
  if (mode_ != Mode::kAscii) return;
  char next = reader_.Read<char>();
  if (next == '\r') next = reader_.Read<char>();
  if (next != '\n') RefuseHere("a line should end");
}

SourcePtr Stream::TakeLine() {
  const uint64_t start = reader_.position();
  for (size_t end = std::string_view::npos; end == std::string_view::npos;) {
    inputs_.CheckCancelled();
    const std::string_view text = reader_.Peek();
    if (text.empty()) break;
    end = text.find('\n');
    reader_.Skip(std::min(end, text.size()));
  }
  SkipNewline();
  return Subrange(reader_.source(), start, reader_.position() - start);
}

}  // namespace pdconv::torch7
