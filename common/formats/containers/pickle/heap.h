#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/storage/bytes/source.h"

namespace pdconv::pickle {

enum class Kind : uint8_t {
  kNone,
  kBool,
  kInt,
  // This includes integers past 64 bits. No reader needs such values, so they are not stored.
  kFloat,
  kText,
  kBytes,
  kTuple,  // This includes frozen sets.
  kList,   // This includes sets.
  kDict,
  kGlobal,      // A class or function, by name.
  kObject,      // A call, with the state, items and pairs that its result was then given.
  kPersistent,  // A reference to something outside the pickle, such as a storage.
};

// A small integer, a constant, or the address of a node in a heap.
using Word = uint32_t;

// The position of a long string, which stays in the file instead of being copied to the heap.
struct Span {
  enum class Spelling : uint8_t {
    kRaw,
    kUtf8,
    kPythonEscapes,   // Protocol 0's bytes: \x00, \n.
    kUnicodeEscapes,  // Protocol 0's text: Latin-1 with \u0000.
  };

  uint64_t offset;
  uint64_t length;
  Spelling spelling;
};

// Owns the objects of the pickles in one source. Use Value to read them. A checkpoint may hold
// millions of objects, so they are packed into 32-bit words: each node is a header word with its
// kind, followed by its fields. A heap is for one thread.
class Heap {
 public:
  static constexpr Word kNone = 0b0010;
  static constexpr Word kFalse = 0b0110;
  static constexpr Word kTrue = 0b1010;
  static constexpr Word kEmptyTuple = 0b1110;
  static constexpr Word kFloat = 0b10010;
  // A longer string is stored as a Span.
  static constexpr size_t kMaxShortString = 255;

  explicit Heap(SourcePtr source) : source_(std::move(source)) {}
  Heap(const Heap&) = delete;
  Heap& operator=(const Heap&) = delete;

  const SourcePtr& source() const { return source_; }

  Word NewInt(int64_t value);
  Word NewShortString(Kind kind, std::string_view bytes);
  Word NewSpan(Kind kind, const Span& span);
  Word NewTuple(std::span<const Word> items);
  // Makes an empty list or dict.
  Word NewContainer(Kind kind);
  // Makes a global (module, name), an object (callable, args) or a persistent reference (id).
  Word NewRecord(Kind kind, std::initializer_list<Word> fields);

  // Every class and function that the pickles name.
  std::span<const Word> globals() const { return globals_; }
  // By sharing objects, a small pickle can make a reader take any amount of time. So every look at
  // an item or a pair is counted here, and this fails with kInvalid past the limit.
  void CountLooks(size_t looks) const;

  // Each fails with kInvalid if `target` is not of a kind that takes it.
  void AddItems(Word target, std::span<const Word> items);
  void AddPairs(Word target, std::span<const Word> keys_and_values);
  void SetState(Word target, Word state);

  Kind KindOf(Word word) const {
    if (IsNode(word)) return static_cast<Kind>(*Node(word) & kKindMask);
    if ((word & kTagMask) == kIntTag) return Kind::kInt;
    if (word == kNone) return Kind::kNone;
    if (word == kFloat) return Kind::kFloat;
    return word == kEmptyTuple ? Kind::kTuple : Kind::kBool;
  }

  // For these, the caller must have checked the word's kind.
  int64_t IntOf(Word word) const;
  Word FieldOf(Word record, size_t index) const { return Node(record)[1 + index]; }
  Word StateOf(Word object) const;
  Span SpanOf(Word string) const;

  // These return nothing for a word of another kind.
  std::optional<std::string_view> ShortStringOf(Word word) const;
  std::span<const Word> ItemsOf(Word word) const;
  std::span<const Word> PairsOf(Word word) const;

 private:
  // The state, items and pairs that an object was given after the call that made it.
  struct Additions {
    Word state = kNone;
    Word list = kNone;
    Word dict = kNone;
  };

  static constexpr Word kTagMask = 0b11;
  static constexpr Word kIntTag = 0b01;
  static constexpr int kTagBits = 2;
  static constexpr Word kKindMask = 0b1111;
  // Marks a string that is a span, or a tuple, list or dict whose items are in `sequences_`.
  static constexpr Word kElsewhere = 0b10000;
  static constexpr int kNumberShift = 5;
  static constexpr size_t kChunkWords = size_t{1} << 16;

  static bool IsNode(Word word) { return (word & kTagMask) == 0; }
  Word* Node(Word word) const {
    const size_t address = word >> kTagBits;
    return &chunks_[address / kChunkWords][address % kChunkWords];
  }
  // Returns the number in a node's header, which is a length or an index, depending on the kind.
  size_t NumberOf(Word word) const { return *Node(word) >> kNumberShift; }

  Word NewNode(Kind kind, size_t number, std::span<const std::byte> fields, Word flags = 0);
  Word NewSequence(Kind kind, std::span<const Word> items);
  std::span<const Word> SequenceOf(Word word, Kind kind, Word Additions::* part) const;
  void Extend(Word target, Kind kind, Word Additions::* part, std::span<const Word> words);
  Additions& AdditionsOf(Word object);

  SourcePtr source_;
  std::vector<std::unique_ptr<Word[]>> chunks_;
  size_t next_address_ = 0;
  std::deque<std::vector<Word>> sequences_;
  std::deque<Additions> additions_;
  std::vector<Word> globals_;
  mutable uint64_t looks_ = 0;
};

}  // namespace pdconv::pickle
