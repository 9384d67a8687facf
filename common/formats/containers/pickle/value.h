#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/containers/pickle/heap.h"

namespace pdconv::pickle {

// A handle on one unpickled object, valid for as long as its heap. It is inert data: a call is only
// a record of what Python would have called. Using an accessor on a value of the wrong kind fails
// with kInvalid, unless its comment says otherwise.
class Value {
 public:
  using PairVisitor = std::function<void(Value key, Value value)>;

  Value(const Heap& heap, Word word) : heap_(&heap), word_(word) {}

  const Heap& heap() const { return *heap_; }
  // Two references to the same object have the same word.
  Word word() const { return word_; }
  Kind kind() const { return heap_->KindOf(word_); }

  bool is_none() const { return word_ == Heap::kNone; }
  // Both text and bytes count, since Python 2's strings are bytes.
  bool is_string() const { return kind() == Kind::kText || kind() == Kind::kBytes; }
  bool is_sequence() const { return kind() == Kind::kTuple || kind() == Kind::kList; }

  // Accepts an integer or a bool.
  int64_t AsInt() const;
  // Accepts a string of at most 1 MiB. Use payload.h for the strings that hold tensors.
  std::string AsText() const;
  // Accepts a sequence of at most kMaxRank integers, or a torch.Size.
  std::vector<int64_t> AsInts() const;
  // Whether this is that string. Never fails.
  bool Equals(std::string_view text) const;

  // These give the items of a tuple or a list, or the items appended to an object. Any other value
  // has a size of 0.
  size_t size() const;
  Value operator[](size_t index) const;

  // Visits the pairs of a dict, an OrderedDict or another subclass of dict. Other values have none.
  void ForEachPair(const PairVisitor& visit) const;
  // Returns the value under a string key, or None. This is a linear search.
  Value Find(std::string_view key) const;

  // These name a global, or an object's class or function. They are empty for any other value.
  std::string_view module() const;
  std::string_view name() const;
  // Whether this is an object made by calling `name`, from a module that starts with `module`.
  bool IsCallOf(std::string_view module, std::string_view name) const;

  // These return the tuple that was passed to an object's class or function, and the state that the
  // BUILD opcode gave it, or None.
  Value args() const;
  Value state() const;
  // Returns an object's attribute. It is None if there is no such attribute, or this is no object.
  Value Attribute(std::string_view name) const;

  // Returns the id of a persistent reference.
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
