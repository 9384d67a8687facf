// Finds the model's weights among the nested tables of a training checkpoint.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "common/formats/readers.h"

namespace pdconv {

// The interface through which a format presents its nested objects. They may be shared, cyclic and
// of any depth.
class Tree {
 public:
  // Identifies an object. Two references to the same object have the same node.
  using Node = uint64_t;
  using ChildVisitor = std::function<void(std::string_view key, Node child)>;

  enum class Role {
    kOther,
    kTensor,
    kTable,  // Anything with children: a dict, a list, an object.
    kModel,  // A table that is known to be one model's weights, and so is taken whole.
  };

  virtual ~Tree() = default;

  virtual Role RoleOf(Node node) const = 0;
  // Visits a table's children in order. The visitor may call back into the tree.
  virtual void ForEachChild(Node table, const ChildVisitor& visit) const = 0;
  // Returns a tensor's entry, without its name. `owner` is the table in which the tensor was found
  // under `key`. A tensor at the root is its own owner.
  virtual Entry Describe(Node tensor, Node owner, std::string_view key) const = 0;
};

// Returns the tensors that `options` ask for, each named by its keys joined with dots. Notes in the
// table say what was chosen and what was left out. A tensor at the root is named "tensor", and
// selecting "." takes everything. The table is empty if there are no tensors, and the caller must
// set its layout.
//
// Refuses a tree with several tables of weights if none is selected, and enforces the limits on
// depth, visits and tensors.
Table SelectTable(const Tree& tree, Tree::Node root, const ReadOptions& options,
                  const Inputs& inputs);

// Applies `options.select` to a format that has no nesting. Only the names that start with
// "SELECT." remain, and that prefix is removed from them.
void SelectByPrefix(Table& table, const ReadOptions& options);

}  // namespace pdconv
