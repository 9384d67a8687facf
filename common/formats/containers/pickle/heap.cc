#include "common/formats/containers/pickle/heap.h"

#include <cstring>
#include <utility>

#include "common/base/error.h"
#include "common/base/limits.h"

namespace pdconv::pickle {
namespace {

constexpr int64_t kSmallIntLimit = int64_t{1} << 29;
constexpr size_t kMaxShortTuple = 64;
constexpr uint64_t kLooksPerVisit = 4;
constexpr size_t kMaxAddress = size_t{1} << 30;

template <typename T>
std::span<const std::byte> FieldBytes(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <typename T>
T FieldAfter(const Word* header) {
  T value;
  std::memcpy(&value, header + 1, sizeof value);
  return value;
}

[[noreturn]] void RefuseTarget() {
  Refuse(
      "its pickle adds to an object that holds nothing; it is damaged, so save or fetch it again");
}

}  // namespace

Word Heap::NewNode(Kind kind, size_t number, std::span<const std::byte> fields, Word flags) {
  const size_t words = 1 + CeilDiv(fields.size(), sizeof(Word));
  if (next_address_ + words > chunks_.size() * kChunkWords) {
    next_address_ = chunks_.size() * kChunkWords;
    if (next_address_ == kMaxAddress) Refuse("its pickle's objects pass the limit of 4 GiB");
    chunks_.push_back(std::make_unique_for_overwrite<Word[]>(kChunkWords));
  }
  const auto word = static_cast<Word>(next_address_ << kTagBits);
  next_address_ += words;
  Word* node = Node(word);
  *node = static_cast<Word>(number << kNumberShift) | flags | std::to_underlying(kind);
  if (!fields.empty()) std::memcpy(node + 1, fields.data(), fields.size());
  return word;
}

Word Heap::NewSequence(Kind kind, std::span<const Word> items) {
  sequences_.emplace_back(items.begin(), items.end());
  return NewNode(kind, sequences_.size() - 1, {}, kElsewhere);
}

Word Heap::NewInt(int64_t value) {
  if (value >= -kSmallIntLimit && value < kSmallIntLimit) {
    return static_cast<Word>(value) << kTagBits | kIntTag;
  }
  return NewNode(Kind::kInt, 0, FieldBytes(value));
}

Word Heap::NewShortString(Kind kind, std::string_view bytes) {
  return NewNode(kind, bytes.size(), std::as_bytes(std::span(bytes)));
}

Word Heap::NewSpan(Kind kind, const Span& span) {
  return NewNode(kind, 0, FieldBytes(span), kElsewhere);
}

Word Heap::NewTuple(std::span<const Word> items) {
  if (items.empty()) return kEmptyTuple;
  if (items.size() > kMaxShortTuple) return NewSequence(Kind::kTuple, items);
  return NewNode(Kind::kTuple, items.size(), std::as_bytes(items));
}

Word Heap::NewContainer(Kind kind) { return NewSequence(kind, {}); }

Word Heap::NewRecord(Kind kind, std::initializer_list<Word> fields) {
  const Word record = NewNode(kind, 0, std::as_bytes(std::span(fields)));
  if (kind == Kind::kGlobal) globals_.push_back(record);
  return record;
}

void Heap::CountLooks(size_t looks) const {
  looks_ += looks;
  if (looks_ > kLooksPerVisit * kMaxVisits) {
    Refuse("its objects take more than the limit of {} visits; save the weights alone", kMaxVisits);
  }
}

// The number in an object's header is 0 until something is added to the object. From then on it is
// the object's index in `additions_`, plus one.
Heap::Additions& Heap::AdditionsOf(Word object) {
  if (NumberOf(object) == 0) {
    additions_.emplace_back();
    *Node(object) |= static_cast<Word>(additions_.size() << kNumberShift);
  }
  return additions_[NumberOf(object) - 1];
}

void Heap::Extend(Word target, Kind kind, Word Additions::* part, std::span<const Word> words) {
  if (KindOf(target) == Kind::kObject) {
    Word& container = AdditionsOf(target).*part;
    if (container == kNone) container = NewContainer(kind);
    target = container;
  }
  if (KindOf(target) != kind) RefuseTarget();
  std::vector<Word>& sequence = sequences_[NumberOf(target)];
  sequence.insert(sequence.end(), words.begin(), words.end());
}

void Heap::AddItems(Word target, std::span<const Word> items) {
  Extend(target, Kind::kList, &Additions::list, items);
}

void Heap::AddPairs(Word target, std::span<const Word> keys_and_values) {
  if (keys_and_values.size() % 2 != 0) RefuseTarget();
  Extend(target, Kind::kDict, &Additions::dict, keys_and_values);
}

void Heap::SetState(Word target, Word state) {
  if (KindOf(target) != Kind::kObject) RefuseTarget();
  AdditionsOf(target).state = state;
}

int64_t Heap::IntOf(Word word) const {
  return IsNode(word) ? FieldAfter<int64_t>(Node(word)) : static_cast<int32_t>(word) >> kTagBits;
}

Word Heap::StateOf(Word object) const {
  return NumberOf(object) == 0 ? kNone : additions_[NumberOf(object) - 1].state;
}

Span Heap::SpanOf(Word string) const { return FieldAfter<Span>(Node(string)); }

std::optional<std::string_view> Heap::ShortStringOf(Word word) const {
  const Kind kind = KindOf(word);
  if ((kind != Kind::kText && kind != Kind::kBytes) || (*Node(word) & kElsewhere) != 0) return {};
  return std::string_view(reinterpret_cast<const char*>(Node(word) + 1), NumberOf(word));
}

std::span<const Word> Heap::SequenceOf(Word word, Kind kind, Word Additions::* part) const {
  if (KindOf(word) == Kind::kObject && NumberOf(word) != 0) {
    word = additions_[NumberOf(word) - 1].*part;
  }
  if (KindOf(word) != kind) return {};
  return sequences_[NumberOf(word)];
}

std::span<const Word> Heap::ItemsOf(Word word) const {
  if (KindOf(word) != Kind::kTuple) return SequenceOf(word, Kind::kList, &Additions::list);
  if (word == kEmptyTuple) return {};
  if ((*Node(word) & kElsewhere) != 0) return sequences_[NumberOf(word)];
  return {Node(word) + 1, NumberOf(word)};
}

std::span<const Word> Heap::PairsOf(Word word) const {
  return SequenceOf(word, Kind::kDict, &Additions::dict);
}

}  // namespace pdconv::pickle
