// The Paddle model that --like makes an output fit, as far as its saved state describes it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/tensor/dtype.h"
#include "common/tensor/shape.h"

namespace pdconv {

// The class of the layer that created a parameter. Paddle puts it in the parameter's internal name,
// as in "linear_3.w_0" or "my_block_0.w_1".
enum class PaddleClass : uint8_t {
  kUnknown,  // The internal name is absent, or the model's code chose it.
  kLinear,   // paddle.nn.Linear, but also paddle.compat.nn.Linear, which stores [out, in].
  kEmbedding,
  kRecurrent,
  kLayerNorm,
  kInstanceNorm,
  kPRelu,
  kCompatAttention,
  kOtherClass,
};

// One item of the target's state dict.
struct TargetKey {
  std::string name;
  Shape shape;
  DType dtype = DType::kFloat32;
  PaddleClass paddle_class = PaddleClass::kUnknown;
  // Tied weights are several keys for one parameter. This is the index of the first such key.
  uint32_t parameter = 0;
};

struct Target {
  // Messages call the target by this path.
  std::string path;
  // The keys are in the order in which the model declares them.
  std::vector<TargetKey> keys;
};

// Sets each key's `paddle_class` and `parameter` from the item of `internal_names` at its index,
// which may be empty. Refuses a target that has no keys, a repeated name, or a name that no format
// could hold.
Target MakeTarget(std::string path, std::vector<TargetKey> keys,
                  const std::vector<std::string>& internal_names);

}  // namespace pdconv
