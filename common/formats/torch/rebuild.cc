#include "common/formats/torch/rebuild.h"

#include <format>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/formats/containers/pickle/numpy.h"

namespace pdconv::torch {
namespace {

using pickle::Kind;
using pickle::Value;

// Parameters and subclasses wrap a tensor only once or twice, so this many wrappers mean a cycle.
constexpr int kMaxWrappers = 8;

// Whether `name` is a class that old releases called directly, such as Parameter or FloatTensor.
bool IsTensorClass(std::string_view name) {
  return name.ends_with("Parameter") || name.ends_with("Tensor") || name == "Variable" ||
         name == "UninitializedBuffer";
}

bool IsStorage(Value value) {
  return value.kind() == Kind::kPersistent || value.IsCallOf("torch", "_load_from_bytes");
}

Entry Unconvertible(const ElementType& type, Shape shape, std::string problem) {
  return {.tensor = Tensor::Placeholder(type.dtype.value_or(DType::kUInt8), std::move(shape)),
          .problem = std::move(problem),
          .foreign_dtype = type.dtype ? "" : Escape(type.name)};
}

Entry Unconvertible(std::string problem) {
  return Unconvertible({.name = "unknown"}, {0}, std::move(problem));
}

// Describes a tensor whose data only its own class can interpret. `args` is (class, dtype, size,
// ...).
Entry DescribeSubclass(Value args) {
  const std::string_view name = args[0].name();
  std::string problem =
      name == "DTensor" || name == "ShardedTensor"
          ? std::format(
                "it is a {}, and this file has only one rank's part of it; save the model with "
                "torch.distributed.checkpoint and pass that folder, or save a full state dict",
                name)
          : std::format(
                "it is a {}, whose values only that class can compute; in PyTorch, dequantize it "
                "or make it a plain tensor, and save again",
                Quote(name));
  return Unconvertible(TypeOfDTypeGlobal(args[1]), args[2].AsInts(), std::move(problem));
}

class Rebuilder {
 public:
  Rebuilder(const StorageOpener& open, const std::string& label) : open_(open), label_(label) {}

  Entry Rebuild(Value tensor) {
    if (++depth_ > kMaxWrappers)
      Refuse("it is made of itself; the file is damaged, so save it again");
    if (IsStorage(tensor)) return Whole(open_(tensor));
    if (pickle::IsArray(tensor)) {
      return pickle::DescribeArray(tensor, label_, pickle::UInt16Means::kUInt16);
    }
    const std::string_view name = tensor.name();
    if (IsTensorClass(name)) return Instance(tensor);
    const Value args = tensor.args();
    // The arguments are (function, subclass, args, attributes).
    if (name.starts_with("_rebuild_from_type")) return Call(args[0].name(), args[2]);
    return Call(name, args);
  }

 private:
  Entry Call(std::string_view function, Value args) {
    if (function == "_rebuild_tensor" || function == "_rebuild_qtensor") return View(args);
    if (function == "_rebuild_tensor_v2") return WithFlags(View(args), args, 6);
    if (function == "_rebuild_tensor_v3") {
      return WithFlags(View(args, TypeOfDTypeGlobal(args[6])), args, 7);
    }
    if (function.starts_with("_rebuild_parameter")) return Rebuild(args[0]);
    if (function.starts_with("_rebuild_device_tensor") || function == "_rebuild_xla_tensor") {
      return FromHost(args);
    }
    if (function == "_rebuild_wrapper_subclass") return DescribeSubclass(args);
    if (function == "_rebuild_sparse_tensor") return Sparse(args[1]);
    if (function == "_rebuild_meta_tensor_no_storage") {
      return Unconvertible(TypeOfDTypeGlobal(args[0]), args[1].AsInts(),
                           "it was saved from the meta device, so the file has no values for it; "
                           "load the real weights into the model and save again");
    }
    if (function == "_rebuild_nested_tensor" || function == "_rebuild_njt") {
      return Unconvertible(
          "it is a nested tensor, which Paddle's files cannot hold; unbind or pad it in PyTorch, "
          "or leave it out with --drop");
    }
    return Unconvertible(std::format(
        "it is made by {}, which pdconv does not know; make it a plain tensor in PyTorch, or "
        "leave it out with --drop",
        Quote(function)));
  }

  Entry Instance(Value tensor) {
    if (tensor.name().starts_with("Uninitialized")) {
      return Unconvertible(
          "it belongs to a lazy layer that never ran, so it has no values; run the model once and "
          "save again");
    }
    // Old releases give the instance a tuple as its state. One of five items starts with the data,
    // one of four describes a view of a storage, and one of three holds only flags.
    if (tensor.state().size() == 5) return Rebuild(tensor.state()[0]);
    if (tensor.state().size() == 4 && IsStorage(tensor.state()[0])) return View(tensor.state());
    if (tensor.args().size() > 0 && IsTensor(tensor.args()[0])) return Rebuild(tensor.args()[0]);
    return Call(tensor.name(), tensor.args());
  }

  static Entry Whole(const Storage& storage) {
    const auto count = static_cast<int64_t>(storage.bytes->size()) / storage.type.bytes;
    return Strided(storage, storage.type, {count}, {1}, 0);
  }

  // `args` is (storage, offset, size, stride, ...).
  Entry View(Value args, const std::optional<ElementType>& type = {}) const {
    const Storage storage = open_(args[0]);
    Shape shape = args[2].AsInts();
    // Before 0.4 there were no scalars, and a tensor without axes was empty.
    if (shape.empty() && args.size() == 4 && storage.bytes->size() == 0) {
      return Strided(storage, storage.type, {0}, {1}, 0);
    }
    return Strided(storage, type.value_or(storage.type), std::move(shape), args[3].AsInts(),
                   args[1].AsInt());
  }

  static Entry Strided(const Storage& storage, const ElementType& type, Shape shape,
                       const std::vector<int64_t>& strides, int64_t offset) {
    if (!storage.problem.empty()) {
      return Unconvertible(type, std::move(shape), std::string(storage.problem));
    }
    if (!type.dtype) {
      return Unconvertible(
          type, std::move(shape),
          std::format("it is quantized or packed as {}, which Paddle's files cannot hold; "
                      "dequantize it in PyTorch and save again, or leave it out with --drop",
                      Escape(type.name)));
    }
    Tensor tensor = Tensor::Strided(storage.bytes, *type.dtype, std::move(shape), strides, offset);
    return {.tensor = storage.big_endian ? tensor.SwapBytes() : std::move(tensor)};
  }

  // PyTorch conjugates and negates lazily, and saves only a flag.
  static Entry WithFlags(Entry entry, Value args, size_t index) {
    if (args.size() <= index || !entry.problem.empty()) return entry;
    args[index].ForEachPair([&](Value flag, Value is_set) {
      if (is_set.AsInt() == 0) return;
      if (flag.Equals("conj")) entry.tensor = entry.tensor.Conjugate();
      if (flag.Equals("neg")) entry.tensor = entry.tensor.Negate();
    });
    return entry;
  }

  // Rebuilds a tensor that was saved from another device. `args` is (a copy on the host, dtype,
  // device, ...). NumPy has no bfloat16, so the copy may be of a wider type than the tensor.
  Entry FromHost(Value args) {
    Entry entry = Rebuild(args[0]);
    const std::optional<DType> dtype = TypeOfDTypeGlobal(args[1]).dtype;
    if (entry.problem.empty() && dtype && dtype != entry.tensor.dtype()) {
      entry.tensor = entry.tensor.Cast(*dtype);
    }
    return entry;
  }

  // `data` is (indices, values, size, ...) or (compressed indices, plain indices, values, size).
  Entry Sparse(Value data) {
    const size_t values = IsTensor(data[2]) ? 2 : 1;
    const DType dtype = Rebuild(data[values]).tensor.dtype();
    return Unconvertible({Name(dtype), dtype}, data[values + 1].AsInts(),
                         "it is sparse, which Paddle's files cannot hold; call to_dense() on it in "
                         "PyTorch and save again, or leave it out with --drop");
  }

  const StorageOpener& open_;
  const std::string& label_;
  int depth_ = 0;
};

}  // namespace

bool IsTensor(Value value) {
  if (value.kind() != Kind::kObject) return value.kind() == Kind::kPersistent;
  const std::string_view module = value.module();
  if (module != "torch" && !module.starts_with("torch.")) return pickle::IsArray(value);
  const std::string_view name = value.name();
  return name.starts_with("_rebuild_") || IsTensorClass(name) || name == "_load_from_bytes";
}

Entry RebuildTensor(Value tensor, const StorageOpener& open, const std::string& label) {
  return Rebuilder(open, label).Rebuild(tensor);
}

}  // namespace pdconv::torch
