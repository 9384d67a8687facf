#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <functional>
#include <string_view>

#include "common/formats/containers/nested/tree.h"

namespace pdconv {

// Counts the tensors under every table of a tree, visiting each table only once. With those counts,
// later walks can skip the tables that hold no tensors and avoid cycles. They can also refuse a
// small file whose shared tables would yield too many names, before making any of the names.
class Census {
 public:
  struct Child {
    std::string_view key;
    Tree::Node node;
    Tree::Role role;
    // The number of tensors at or under the child. A tensor counts once for each path that leads to
    // it. The count saturates far above kMaxTensors.
    uint64_t tensors;
  };

  Census(const Tree& tree, Tree::Node root, const Inputs& inputs);

  const Tree& tree() const { return tree_; }
  const Child& root() const { return root_; }

  // Visits every child of `table`. Enforces the limit on visits and, if `visit` recurses, the limit
  // on depth.
  void Visit(Tree::Node table, const Tree::ChildVisitor& visit);
  // Like Visit(), but only for the children that are tensors or hold some. A child that links back
  // to an ancestor is skipped.
  void ForEachChild(Tree::Node table, const std::function<void(const Child&)>& visit);

 private:
  struct Tally {
    uint32_t tensors = 0;
    // The position of this table, from 1, in the order in which counts were finished. A child that
    // finished after its parent must be one of the parent's ancestors.
    uint32_t order = 0;
  };

  uint32_t Count(Tree::Node node, Tree::Role role);

  const Tree& tree_;
  const Inputs& inputs_;
  boost::unordered_flat_map<Tree::Node, Tally> tallies_;
  uint32_t finished_ = 0;
  uint64_t visits_ = 0;
  size_t depth_ = 0;
  Child root_;
};

}  // namespace pdconv
