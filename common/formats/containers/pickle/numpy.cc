#include "common/formats/containers/pickle/numpy.h"

#include <algorithm>
#include <array>
#include <format>

#include "common/base/checked.h"
#include "common/base/text.h"
#include "common/formats/containers/pickle/payload.h"

namespace pdconv::pickle {
namespace {

struct ArrayParts {
  Value shape;
  Value dtype;
  Value bytes;
  bool fortran;
};

ArrayParts PartsOf(Value array) {
  if (array.name() == "_frombuffer") {
    const Value args = array.args();
    return {args[2], args[1], args[0], args[3].Equals("F")};
  }
  const Value state = array.state();
  return {state[1], state[2], state[4], state[3].AsInt() != 0};
}

std::optional<DType> DTypeOfCode(std::string_view code, UInt16Means uint16) {
  using enum DType;
  static constexpr std::array<std::pair<std::string_view, DType>, 14> kCodes = {{
      {"b1", kBool},
      {"u1", kUInt8},
      {"i1", kInt8},
      {"u2", kUInt16},
      {"i2", kInt16},
      {"u4", kUInt32},
      {"i4", kInt32},
      {"u8", kUInt64},
      {"i8", kInt64},
      {"f2", kFloat16},
      {"f4", kFloat32},
      {"f8", kFloat64},
      {"c8", kComplex64},
      {"c16", kComplex128},
  }};
  if (code == "u2" && uint16 == UInt16Means::kBFloat16) return kBFloat16;
  for (const auto& [known, dtype] : kCodes) {
    if (known == code) return dtype;
  }
  return std::nullopt;
}

// If an array is a permutation of a contiguous one, protocol 5 stores the contiguous one, with the
// order "K" and the permutation. This applies the permutation.
Tensor RestoreAxes(const Tensor& stored, Value array) {
  if (array.name() != "_frombuffer" || !array.args()[3].Equals("K") || array.args().size() < 5) {
    return stored;
  }
  std::vector<int> order;
  for (const int64_t axis : array.args()[4].AsInts()) order.push_back(CheckedCast<int>(axis));
  return stored.Permute(order);
}

}  // namespace

bool IsArray(Value value) {
  return value.IsCallOf("numpy", "_reconstruct") || value.IsCallOf("numpy", "_frombuffer");
}

Entry DescribeArray(Value array, const std::string& label, UInt16Means uint16) {
  const ArrayParts parts = PartsOf(array);
  Shape shape = parts.shape.AsInts();
  // A dtype from outside NumPy is named by its class.
  const Value type = parts.dtype.args()[0];
  const std::string code = type.is_string() ? type.AsText() : std::string(type.name());
  const std::optional<DType> dtype = DTypeOfCode(code, uint16);
  if (!dtype) {
    return {.tensor = Tensor::Placeholder(DType::kUInt8, shape),
            .problem = std::format("it is a NumPy array of type {}, which Paddle has no match for; "
                                   "leave it out with --drop",
                                   Quote(code)),
            .foreign_dtype = "numpy." + Escape(code)};
  }
  const SourcePtr bytes =
      PayloadOf(parts.bytes, CheckedMul(ElementCount(shape), ElementBytes(*dtype)), label);
  if (parts.fortran) std::ranges::reverse(shape);
  std::vector<int64_t> strides = ContiguousStrides(shape);
  if (parts.fortran) {
    std::ranges::reverse(shape);
    std::ranges::reverse(strides);
  }
  const Tensor tensor = RestoreAxes(Tensor::Strided(bytes, *dtype, shape, strides), array);
  return {.tensor = parts.dtype.state()[1].Equals(">") ? tensor.SwapBytes() : tensor};
}

}  // namespace pdconv::pickle
