#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <functional>
#include <string_view>

#include "common/formats/containers/nested/tree.h"

namespace pdconv {

// Counts the tensors under every table, visiting each table once. Later walks can then skip what
// holds none, never follow a cycle, and know that a small file names too many before naming any.
class Census {
 public:
  struct Child {
    std::string_view key;
    Tree::Node node;
    Tree::Role role;
    // A tensor counts once for each path to it. Saturates far above kMaxTensors.
    uint64_t tensors;
  };

  Census(const Tree& tree, Tree::Node root, const Inputs& inputs);

  const Tree& tree() const { return tree_; }
  const Child& root() const { return root_; }

  // Visits every child, within the limits on visits and, when `visit` recurses, on depth.
  void Visit(Tree::Node table, const Tree::ChildVisitor& visit);
  // The same for the children that are or hold tensors, except links back up.
  void ForEachChild(Tree::Node table, const std::function<void(const Child&)>& visit);

 private:
  struct Tally {
    uint32_t tensors = 0;
    // When its count was finished, from 1. A child that finished after its parent is an ancestor.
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
