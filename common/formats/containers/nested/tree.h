// Finds the model's weights among the nested tables of a training checkpoint.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "common/formats/readers.h"

namespace pdconv {

// A format's view of its nested objects. They may be shared, cyclic and of any depth.
class Tree {
 public:
  // Equal for two references to one object.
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
  // A tensor's entry, without its name. `owner` is the table in which it was found under `key`; a
  // tensor at the root is its own owner.
  virtual Entry Describe(Node tensor, Node owner, std::string_view key) const = 0;
};

// The tensors that `options` ask for, named by their keys joined with dots, with a note on what
// was chosen and left out. A tensor at the root is named "tensor". Selecting "." takes everything.
// Refuses several tables of weights when none is selected, and enforces the limits on depth,
// visits and tensors. The table is empty if there are no tensors. Its layout is the caller's to
// set.
Table SelectTable(const Tree& tree, Tree::Node root, const ReadOptions& options,
                  const Inputs& inputs);

// The same selection for a format without nesting: keeps the names under "SELECT.", less that.
void SelectByPrefix(Table& table, const ReadOptions& options);

}  // namespace pdconv
