#include "common/mapping/tables/layer_list.h"

#include <algorithm>
#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/text.h"
#include "common/mapping/edit/edits.h"
#include "common/mapping/tables/text_file.h"

namespace pdconv {
namespace {

constexpr std::string_view kNoBiasAdvice = "write 'nobias' after each layer that has no bias";

struct ListedLayer {
  size_t line;
  std::string name;
  bool has_bias;
};

bool IsLayerHeading(const std::vector<std::string>& cells) {
  constexpr std::string_view kWords[] = {"layer", "layers",     "name",
                                         "names", "layer_name", "layer_names"};
  return cells.size() > 1 || std::ranges::contains(kWords, LowerCase(cells[0]));
}

std::vector<ListedLayer> ParseLayers(std::string_view path, std::string_view text) {
  std::vector<ListedLayer> layers;
  RowReader reader(text);
  for (TextRow row; reader.Next(row);) {
    const bool has_bias = row.cells.size() == 1 || LowerCase(row.cells.back()) != "nobias";
    if (!has_bias) row.cells.pop_back();
    // If a real layer is mistaken for a heading, nothing is silently lost: the count of tensors is
    // then wrong, and the list is refused.
    if (layers.empty() && IsLayerHeading(row.cells)) continue;
    if (row.cells.size() > 1 || layers.size() == kMaxTensors) {
      Refuse("{}: write one layer's name on each line, and at most {}", FileLine(path, row.line),
             kMaxTensors);
    }
    layers.push_back({row.line, std::move(row.cells[0]), has_bias});
  }
  return layers;
}

void CheckLayerCount(const std::vector<ListedLayer>& layers, size_t count, std::string_view path) {
  const size_t needed = layers.size() + std::ranges::count(layers, true, &ListedLayer::has_bias);
  if (needed == count) return;

  Refuse(
      "{} names {}, which need {}, but the input has {}; list each layer once with no heading, "
      "and {}",
      Quote(path), Count(layers.size(), "layer"), Count(needed, "tensor"), count, kNoBiasAdvice);
}

// A bias has one value for each output. The outputs are a weight's first axis, or its second axis
// in a transposed convolution or in a matrix that is already [in, out].
void CheckBias(const Entry& weight, const Entry& bias) {
  const Shape& shape = weight.tensor.shape();
  const int64_t length = bias.tensor.element_count();
  const bool fits =
      (!shape.empty() && shape[0] == length) || (shape.size() > 1 && shape[1] == length);
  if (bias.tensor.rank() == 1 && fits) return;
  Refuse(
      "tensor {} of shape {} cannot be the bias of tensor {} of shape {}, so a bias seems to be "
      "missing; {}",
      Quote(bias.name), FormatShape(bias.tensor.shape()), Quote(weight.name), FormatShape(shape),
      kNoBiasAdvice);
}

}  // namespace

void ApplyLayerList(const TextFile& file, bool to_float32, TableEditor& tensors, Inputs& inputs) {
  const std::string& path = file.path;
  const std::vector<TableEditor::Id> ids = tensors.InOrder();
  const std::vector<ListedLayer> layers = ParseLayers(path, ReadText(file, kMaxTableBytes, inputs));
  CheckLayerCount(layers, ids.size(), path);
  const uint32_t step = AddStep(tensors.table(), BaseName(path) + " rename");
  size_t next = 0;
  size_t narrowed = 0;
  const auto name_next = [&](std::string name) {
    Entry& entry = tensors.at(ids[next]);
    if (to_float32 && entry.tensor.dtype() == DType::kFloat64) {
      CastEntry(entry, DType::kFloat32);
      ++narrowed;
    }
    RecordStep(entry, step);
    tensors.Rename(ids[next++], std::move(name));
  };
  for (const ListedLayer& layer : layers) {
    WithContext([&] { return FileLine(path, layer.line); },
                [&] {
                  if (layer.has_bias) CheckBias(tensors.at(ids[next]), tensors.at(ids[next + 1]));
                  name_next("_" + layer.name + ".w0");
                  if (layer.has_bias) name_next("_" + layer.name + ".wbias");
                });
  }
  WithContext([&] { return Quote(path); }, [&] { tensors.Commit(); });
  if (narrowed != 0) {
    tensors.table().notes.push_back("cast " + Count(narrowed, "float64 tensor") + " to float32");
  }
}

}  // namespace pdconv
