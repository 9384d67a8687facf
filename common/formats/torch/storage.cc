#include "common/formats/torch/storage.h"

#include <array>

#include "common/base/checked.h"
#include "common/base/text.h"

namespace pdconv::torch {
namespace {

struct StorageClass {
  std::string_view name;
  std::string_view dtype;
};

constexpr auto kStorageClasses = std::to_array<StorageClass>({
    {"FloatStorage", "float32"},
    {"BFloat16Storage", "bfloat16"},
    {"HalfStorage", "float16"},
    {"DoubleStorage", "float64"},
    {"LongStorage", "int64"},
    {"IntStorage", "int32"},
    {"ShortStorage", "int16"},
    {"CharStorage", "int8"},
    {"ByteStorage", "uint8"},
    {"UntypedStorage", "uint8"},
    {"_UntypedStorage", "uint8"},
    {"BoolStorage", "bool"},
    {"ComplexFloatStorage", "complex64"},
    {"ComplexDoubleStorage", "complex128"},
    {"QInt8Storage", "qint8"},
    {"QUInt8Storage", "quint8"},
    {"QInt32Storage", "qint32"},
    {"QUInt4x2Storage", "quint4x2"},
    {"QUInt2x4Storage", "quint2x4"},
});

ElementType TypeNamed(std::string_view name) {
  const std::optional<DType> dtype = DTypeNamed(name);
  if (dtype) return {name, dtype, ElementBytes(*dtype)};
  return {name, std::nullopt, name == "qint32" ? 4 : 1};
}

}  // namespace

ElementType TypeOfStorageClass(pickle::Value storage_class) {
  const std::string_view name = storage_class.name();
  for (const StorageClass& known : kStorageClasses) {
    if (known.name == name) return TypeNamed(known.dtype);
  }
  Refuse("it has a storage of the unknown class {}; load it in PyTorch and save it again",
         Quote(name));
}

ElementType TypeOfDTypeGlobal(pickle::Value dtype) { return TypeNamed(dtype.name()); }

StorageId::StorageId(pickle::Value id) {
  if (!id.is_sequence() || !id[0].Equals("storage")) {
    Refuse("it refers to something outside the file that is no storage; save it with torch.save");
  }
  type = TypeOfStorageClass(id[1]);
  key = id[2].is_string() ? id[2].AsText() : std::to_string(id[2].AsInt());
  bytes = CheckedMul(CheckedCast<uint64_t>(id[4].AsInt()), type.bytes);
}

}  // namespace pdconv::torch
