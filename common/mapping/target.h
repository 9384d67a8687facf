// The model that an output must fit, as far as its saved state describes it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/tensor/dtype.h"
#include "common/tensor/shape.h"

namespace pdconv::like {

// Paddle names a parameter after the class that made it: "linear_3.w_0", "my_block_0.w_1".
enum class Maker : uint8_t {
  kUnknown,  // The internal name is absent, or the model chose it.
  kLinear,   // paddle.nn.Linear, but also paddle.compat.nn.Linear, which stores [out, in].
  kEmbedding,
  kRecurrent,
  kLayerNorm,
  kInstanceNorm,
  kPRelu,
  kCompatAttention,
  kOtherClass,
};

struct Key {
  std::string name;
  Shape shape;
  DType dtype = DType::kFloat32;
  Maker maker = Maker::kUnknown;
  // The index of the first key that names the same parameter, as tied weights do.
  uint32_t parameter = 0;
};

struct Target {
  // Names it in messages.
  std::string path;
  // In the model's order.
  std::vector<Key> keys;
};

// `internal_names` has one for each key, which may be empty. Sets `maker` and `parameter` by them.
// Refuses a target without keys, or with a name that is repeated or cannot be written.
Target MakeTarget(std::string path, std::vector<Key> keys,
                  const std::vector<std::string>& internal_names);

}  // namespace pdconv::like
