// A Torch7 file is one Lua value, written recursively. Each value starts with a tag:
//
//   0 nil   1 number   2 string   5 boolean   6 function: bytecode, upvalues
//   3 table: index, count, then keys and values      7, 8 function: index, bytecode, upvalues
//   4 object: index, "V <version>", class name, then whatever the class writes
//
// An index that was met before refers back, and nothing follows it.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "common/formats/torch7/stream.h"
#include "common/tensor/tensor.h"

namespace pdconv::torch7 {

// A Lua table, function or object. The numbers and strings in it are left out.
struct Object {
  enum class Kind : uint8_t { kTable, kTensor, kStorage, kFunction };

  struct Field {
    // The keys of a list, which are 1 to n in Lua, count from 0 here, as they would in Python.
    std::string key;
    const Object* value;
  };

  Kind kind = Kind::kTable;
  // The class, such as "nn.Linear". It is empty for a plain table.
  std::string class_name;
  std::vector<Field> own_fields;
  // The table that holds an instance's fields.
  const Object* body = nullptr;
  // This is set for a tensor or a storage.
  Tensor tensor;

  // The fields come in a fixed order: numeric keys ascending, "weight", "bias", and the rest by
  // name.
  const std::vector<Field>& fields() const { return (body != nullptr ? body : this)->own_fields; }
  // Returns null if there is no such field.
  const Object* Find(std::string_view key) const;
};

// Reads every object of the file. The first is the root. There are none if the root is a simple
// value, such as a number.
std::deque<Object> ReadObjects(Stream& stream, const Inputs& inputs);

}  // namespace pdconv::torch7
