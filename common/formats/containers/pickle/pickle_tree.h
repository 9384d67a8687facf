#pragma once

#include "common/formats/containers/nested/tree.h"
#include "common/formats/containers/pickle/value.h"

namespace pdconv::pickle {

// Presents a pickle as a Tree whose nodes are heap words. Dicts, sequences and objects of any class
// are tables. A format overrides RoleOf() and Describe() to say which objects are its tensors.
class PickleTree : public Tree {
 public:
  explicit PickleTree(const Heap& heap) : heap_(heap) {}

  Role RoleOf(Node node) const override;
  void ForEachChild(Node table, const ChildVisitor& visit) const override;

 protected:
  Value ValueOf(Node node) const { return {heap_, static_cast<Word>(node)}; }

 private:
  const Heap& heap_;
};

}  // namespace pdconv::pickle
