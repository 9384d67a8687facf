#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "common/formats/containers/pickle/value.h"
#include "common/tensor/shape.h"

namespace pdconv::dcp {

struct Chunk {
  Shape shape;
  // Its bytes. `file` is empty if the metadata does not say where they are.
  std::string file;
  uint64_t offset = 0;
  uint64_t length = 0;
  bool compressed = false;
};

struct Item {
  // The keys of the nested dicts that it was saved from.
  std::vector<std::string> path;
  // Other values are pickled whole, and never read.
  bool is_tensor = false;
  std::string dtype;
  Shape shape;
  // By origin. Ranks that hold the same chunk each list it.
  std::map<std::vector<int64_t>, Chunk> chunks;
};

// What one or more Metadata objects list, in order.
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
