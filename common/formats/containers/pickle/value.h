#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/containers/pickle/heap.h"

namespace pdconv::pickle {

// A handle on one unpickled object, valid as long as its heap. It is inert data: a call is a record
// of what would have been called. Asking a value for what it is not fails with kInvalid.
class Value {
 public:
  using PairVisitor = std::function<void(Value key, Value value)>;

  Value(const Heap& heap, Word word) : heap_(&heap), word_(word) {}

  const Heap& heap() const { return *heap_; }
  // Equal for two references to one object.
  Word word() const { return word_; }
  Kind kind() const { return heap_->KindOf(word_); }

  bool is_none() const { return word_ == Heap::kNone; }
  // Text or bytes, since Python 2's strings are bytes.
  bool is_string() const { return kind() == Kind::kText || kind() == Kind::kBytes; }
  bool is_sequence() const { return kind() == Kind::kTuple || kind() == Kind::kList; }

  // Of an integer or a bool.
  int64_t AsInt() const;
  // Of a string of at most 1 MiB. payload.h has those that hold tensors.
  std::string AsText() const;
  // Of a sequence of at most kMaxRank integers, or a torch.Size.
  std::vector<int64_t> AsInts() const;
  // Whether this is that string. Never fails.
  bool Equals(std::string_view text) const;

  // Of a tuple, a list, or the items appended to an object.
  size_t size() const;
  Value operator[](size_t index) const;

  // The pairs of a dict, an OrderedDict or any other subclass of dict. Other values have none.
  void ForEachPair(const PairVisitor& visit) const;
  // The value under a string key, or None. Takes time in proportion to the pairs.
  Value Find(std::string_view key) const;

  // Of a global, or of an object's class or function. Empty for any other value.
  std::string_view module() const;
  std::string_view name() const;
  // Whether this is an object made by calling `name`, from a module that starts with `module`.
  bool IsCallOf(std::string_view module, std::string_view name) const;

  // Of an object: the tuple passed to its class or function, and what BUILD gave it or None.
  Value args() const;
  Value state() const;
  // An object's attribute, or None.
  Value Attribute(std::string_view name) const;

  // Of a persistent reference.
  Value id() const;

 private:
  Value At(Word word) const { return {*heap_, word}; }
  void Expect(Kind expected) const;
  [[noreturn]] void RefuseAs(Kind expected) const;
  std::string_view GlobalPart(size_t index) const;

  const Heap* heap_;
  Word word_;
};

}  // namespace pdconv::pickle
