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

// A table, function or object, less the numbers and strings in it.
struct Object {
  enum class Kind : uint8_t { kTable, kTensor, kStorage, kFunction };

  struct Field {
    // A list, whose keys are 1 to n, counts from 0 as in Python.
    std::string key;
    const Object* value;
  };

  Kind kind = Kind::kTable;
  // Such as "nn.Linear". Empty for a plain table.
  std::string class_name;
  std::vector<Field> own_fields;
  // The table that holds an instance's fields.
  const Object* body = nullptr;
  // Of a tensor or a storage.
  Tensor tensor;

  // In a fixed order: numbers ascending, weight, bias, then the rest by name.
  const std::vector<Field>& fields() const { return (body != nullptr ? body : this)->own_fields; }
  // Null if there is no such field.
  const Object* Find(std::string_view key) const;
};

// Every object of the file. The first is the root; there is none if that is a number or the like.
std::deque<Object> ReadObjects(Stream& stream, const Inputs& inputs);

}  // namespace pdconv::torch7
