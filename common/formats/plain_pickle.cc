#include "common/formats/plain_pickle.h"

#include "common/base/text.h"
#include "common/formats/containers/pickle/machine.h"
#include "common/formats/paddle/pdparams.h"
#include "common/formats/torch/readers.h"

namespace pdconv {

std::optional<Checkpoint> ReadPlainPickle(const Input& input) {
  const std::string& head = input.head;
  if (head.size() < 2 || head[0] != '\x80' || head[1] < 2 || head[1] > 5) return std::nullopt;
  pickle::Heap heap(input.file);
  ByteReader reader(input.file);
  const pickle::Value root = pickle::Load(reader, heap, input.inputs);
  if (reader.remaining() != 0) {
    Refuse("it has {} after its pickle; save or fetch it again", Count(reader.remaining(), "byte"));
  }
  if (auto tensors = torch::ReadPickledTensors(root, input)) return tensors;
  return paddle::ReadPickledArrays(root, input);
}

}  // namespace pdconv
