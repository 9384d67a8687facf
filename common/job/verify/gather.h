#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/tensor/tensor.h"

namespace pdconv::verify {

// Reads tensors with plain reads and loops, and with none of the code behind Tensor::Read(). Holds
// about 1 MiB of buffers, and as much again for each nested reshape. For one thread.
class Gatherer {
 public:
  // Copies `box` to `out` in C order.
  void Gather(const Tensor& tensor, const Box& box, std::byte* out);

  // An axis of a copy, with its steps on both sides in bytes. Lists of them have the largest
  // `from` first.
  struct Axis {
    int64_t size;
    int64_t from;
    int64_t to;
  };

 private:
  void CopyInStrips(const Piece& piece, int64_t unit, int64_t offset, std::span<Axis> axes,
                    std::byte* out);
  void CopyStrip(const Piece& piece, int64_t unit, int64_t offset, std::span<const Axis> axes,
                 std::byte* out);
  void Fetch(const Source& source, int64_t unit, int64_t offset, std::span<Axis> axes,
             std::byte* out);

  std::vector<std::byte> stretch_;
  std::vector<std::byte> strip_;
  std::vector<std::byte> changed_;
};

}  // namespace pdconv::verify
