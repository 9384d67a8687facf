#include "common/formats/containers/pickle/value.h"

#include <array>
#include <utility>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/formats/containers/pickle/payload.h"

namespace pdconv::pickle {
namespace {

constexpr uint64_t kMaxTextBytes = kMiB;

std::string_view KindName(Kind kind) {
  static constexpr std::array<std::string_view, 12> kNames = {
      "None",    "a bool", "an integer", "a float", "text",      "bytes",
      "a tuple", "a list", "a dict",     "a class", "an object", "a storage"};
  return kNames.at(std::to_underlying(kind));
}

}  // namespace

void Value::RefuseAs(Kind expected) const {
  Refuse("its pickle has {} where {} belongs; it is damaged, so save or fetch it again",
         KindName(kind()), KindName(expected));
}

void Value::Expect(Kind expected) const {
  if (kind() != expected) RefuseAs(expected);
}

int64_t Value::AsInt() const {
  if (kind() == Kind::kBool) return word_ == Heap::kTrue ? 1 : 0;
  Expect(Kind::kInt);
  return heap_->IntOf(word_);
}

std::string Value::AsText() const {
  if (const auto text = heap_->ShortStringOf(word_)) return std::string(*text);
  if (!is_string()) RefuseAs(Kind::kText);
  const Span span = heap_->SpanOf(word_);
  if (span.length > kMaxTextBytes) {
    Refuse("it has a name of {}, and the limit is {}", FormatSize(span.length),
           FormatSize(kMaxNameBytes));
  }
  return ReadSpan(heap_->source(), span);
}

std::vector<int64_t> Value::AsInts() const {
  const Value sequence = IsCallOf("torch", "Size") ? args()[0] : *this;
  if (!sequence.is_sequence()) RefuseAs(Kind::kTuple);
  const std::span<const Word> items = heap_->ItemsOf(sequence.word_);
  if (items.size() > kMaxRank) {
    Refuse("its rank is {}, and the limit is {}", items.size(), kMaxRank);
  }
  std::vector<int64_t> numbers;
  numbers.reserve(items.size());
  for (const Word item : items) numbers.push_back(At(item).AsInt());
  return numbers;
}

bool Value::Equals(std::string_view text) const { return heap_->ShortStringOf(word_) == text; }

size_t Value::size() const { return heap_->ItemsOf(word_).size(); }

Value Value::operator[](size_t index) const {
  const std::span<const Word> items = heap_->ItemsOf(word_);
  heap_->CountLooks(1);
  if (index >= items.size()) {
    Refuse("its pickle has {} with no item {}; it is damaged, so save or fetch it again",
           KindName(kind()), index);
  }
  return At(items[index]);
}

void Value::ForEachPair(const PairVisitor& visit) const {
  // Old picklers pass the pairs to the constructor.
  if (kind() == Kind::kObject && args().size() == 1) {
    const Value initial = args()[0];
    if (initial.kind() == Kind::kDict) {
      initial.ForEachPair(visit);
    } else if (name() == "OrderedDict") {
      for (size_t i = 0; i < initial.size(); ++i) visit(initial[i][0], initial[i][1]);
    }
  }
  const std::span<const Word> pairs = heap_->PairsOf(word_);
  heap_->CountLooks(pairs.size() / 2);
  for (size_t i = 0; i < pairs.size(); i += 2) visit(At(pairs[i]), At(pairs[i + 1]));
}

Value Value::Find(std::string_view key) const {
  Word found = Heap::kNone;
  ForEachPair([&](Value candidate, Value value) {
    if (candidate.Equals(key)) found = value.word_;
  });
  return At(found);
}

std::string_view Value::GlobalPart(size_t index) const {
  const Word global = kind() == Kind::kObject ? heap_->FieldOf(word_, 0) : word_;
  if (heap_->KindOf(global) != Kind::kGlobal) return {};
  return heap_->ShortStringOf(heap_->FieldOf(global, index)).value_or("");
}

std::string_view Value::module() const { return GlobalPart(0); }

std::string_view Value::name() const { return GlobalPart(1); }

bool Value::IsCallOf(std::string_view module, std::string_view name) const {
  return kind() == Kind::kObject && this->name() == name && this->module().starts_with(module);
}

Value Value::args() const {
  Expect(Kind::kObject);
  return At(heap_->FieldOf(word_, 1));
}

Value Value::state() const {
  Expect(Kind::kObject);
  return At(heap_->StateOf(word_));
}

Value Value::Attribute(std::string_view name) const {
  if (kind() != Kind::kObject) return At(Heap::kNone);
  const Value attributes = state();
  // A class with slots has the state (dict, slots).
  if (attributes.kind() != Kind::kTuple || attributes.size() != 2) return attributes.Find(name);
  const Value found = attributes[0].Find(name);
  return found.is_none() ? attributes[1].Find(name) : found;
}

Value Value::id() const {
  Expect(Kind::kPersistent);
  return At(heap_->FieldOf(word_, 0));
}

}  // namespace pdconv::pickle
