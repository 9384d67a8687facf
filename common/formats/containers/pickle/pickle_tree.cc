#include "common/formats/containers/pickle/pickle_tree.h"

#include <string>

namespace pdconv::pickle {
namespace {

bool HasChildren(Value value) {
  return value.is_sequence() || value.kind() == Kind::kDict || value.kind() == Kind::kObject;
}

void VisitChild(Value key, size_t position, Value child, const Tree::ChildVisitor& visit) {
  // A child such as a number or a string can hold no tensor, so no name will ever include its key.
  // Skip the work of making one.
  if (!HasChildren(child) && child.kind() != Kind::kPersistent) return visit({}, child.word());
  if (const auto text = key.heap().ShortStringOf(key.word())) return visit(*text, child.word());
  if (key.is_string()) return visit(key.AsText(), child.word());
  visit(key.kind() == Kind::kInt ? std::to_string(key.AsInt()) : std::to_string(position),
        child.word());
}

void VisitPairs(Value table, const Tree::ChildVisitor& visit) {
  size_t position = 0;
  table.ForEachPair([&](Value key, Value child) { VisitChild(key, position++, child, visit); });
}

void VisitItems(Value table, const Tree::ChildVisitor& visit) {
  const Value no_key(table.heap(), Heap::kNone);
  for (size_t i = 0; i < table.size(); ++i) VisitChild(no_key, i, table[i], visit);
}

// Some subclasses of dict, such as EasyDict, also store each pair as an attribute. Visiting both
// would list every tensor twice.
bool StateRepeatsPairs(Value object) {
  const std::span<const Word> pairs = object.heap().PairsOf(object.word());
  const std::span<const Word> attributes = object.heap().PairsOf(object.state().word());
  if (pairs.empty() || pairs.size() != attributes.size()) return false;
  for (size_t key = 0; key < pairs.size(); key += 2) {
    if (pairs[key] != attributes[key]) return false;
  }
  return true;
}

// If an object's state is its attributes, they are visited as its children. Any other state is
// visited as a single child named "state".
void VisitState(Value state, const Tree::ChildVisitor& visit) {
  const bool has_slots = state.kind() == Kind::kTuple && state.size() == 2 &&
                         (state[0].is_none() || state[0].kind() == Kind::kDict) &&
                         state[1].kind() == Kind::kDict;
  if (has_slots) {
    VisitPairs(state[0], visit);
    VisitPairs(state[1], visit);
  } else if (state.kind() == Kind::kDict) {
    VisitPairs(state, visit);
  } else if (!state.is_none()) {
    visit("state", state.word());
  }
}

}  // namespace

Tree::Role PickleTree::RoleOf(Node node) const {
  return HasChildren(ValueOf(node)) ? Role::kTable : Role::kOther;
}

void PickleTree::ForEachChild(Node table, const ChildVisitor& visit) const {
  const Value value = ValueOf(table);
  VisitPairs(value, visit);
  VisitItems(value, visit);
  if (value.kind() != Kind::kObject || value.name() == "OrderedDict") return;
  const Value args = value.args();
  if (args.size() != 1 || args[0].kind() != Kind::kDict) VisitItems(args, visit);
  if (!StateRepeatsPairs(value)) VisitState(value.state(), visit);
}

}  // namespace pdconv::pickle
