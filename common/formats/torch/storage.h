#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/formats/containers/pickle/value.h"
#include "common/tensor/dtype.h"

namespace pdconv::torch {

// An element type as PyTorch names it.
struct ElementType {
  std::string_view name;
  // This is empty for quantized and packed types.
  std::optional<DType> dtype;
  int64_t bytes = 1;
};

// Returns the element type of a class such as torch.FloatStorage. An untyped storage holds uint8.
// Refuses an unknown class.
ElementType TypeOfStorageClass(pickle::Value storage_class);
// Returns the element type of a global such as torch.float32. Its name points into the value's
// heap.
ElementType TypeOfDTypeGlobal(pickle::Value dtype);

// The persistent id by which a pickle refers to a storage: ('storage', class, key, location, count,
// ...).
struct StorageId {
  explicit StorageId(pickle::Value id);

  ElementType type;
  std::string key;
  uint64_t bytes;
};

// The bytes that one or more tensors view.
struct Storage {
  ElementType type;
  SourcePtr bytes;
  bool big_endian = false;
  // If this is not empty, the bytes are not the tensor's real values, and this says why.
  std::string_view problem;
};

}  // namespace pdconv::torch
