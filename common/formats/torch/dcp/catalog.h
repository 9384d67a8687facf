#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/formats/containers/pickle/value.h"
#include "common/tensor/shape.h"

namespace pdconv::dcp {

// A rectangular part of a tensor, which one rank saved.
struct Chunk {
  Shape shape;
  // Where the chunk's bytes are. `file` is empty if the metadata does not say.
  std::string file;
  uint64_t offset = 0;
  uint64_t length = 0;
  bool compressed = false;
};

// One value of the saved state dict.
struct Item {
  // The keys of the nested dicts that it was saved from.
  std::vector<std::string> path;
  // A value that is not a tensor is pickled whole, and we never read it.
  bool is_tensor = false;
  std::string dtype;
  Shape shape;
  // The chunks, by their origin in the tensor. Several ranks may list the same chunk, and it is
  // stored here once.
  std::map<std::vector<int64_t>, Chunk> chunks;
};

// The items that one or more of PyTorch's Metadata objects list, in order.
class Catalog {
 public:
  void Add(pickle::Value metadata);

  const std::vector<Item>& items() const { return items_; }

 private:
  void AddItem(const std::string& name, pickle::Value stored);
  void AddLocation(pickle::Value index, pickle::Value location);
  Item& ItemNamed(const std::string& name);

  std::vector<Item> items_;
  std::map<std::string, size_t> index_by_name_;
};

}  // namespace pdconv::dcp
